package setup

import (
	"fmt"
	"maps"
	"slices"

	"dshmcp/internal/config"
)

// SavePoolSettings writes some settings of the group pool into our own config.toml.
func SavePoolSettings(home string, values map[string]string) error {
	file, table, err := readDocument((&config.Config{Home: home}).File(), settingsTOML)
	if err != nil {
		return err
	}
	settings := draft{table: table}
	groupKey := spelling(table, "pool")
	group, _ := table[groupKey].(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		settings.set(values[key], groupKey, spelling(group, key))
	}
	if len(settings.changes) == 0 {
		return nil
	}
	text, err := applyChanges(settingsTOML, file.text, nil, settings.changes)
	if err != nil {
		return fmt.Errorf("%s: %w; set pool.listen there by hand", file.path, err)
	}
	return (&run{}).save(file, text)
}
