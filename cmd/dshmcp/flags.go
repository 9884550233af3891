package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dshmcp/internal/base/paths"
)

// ageFlag is a duration, or a number of days.
type ageFlag time.Duration

var inDays = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:d|days?)?$`)

func (f *ageFlag) Set(given string) error {
	given = strings.ToLower(strings.TrimSpace(given))
	if days := inDays.FindStringSubmatch(given); days != nil {
		n, _ := strconv.ParseFloat(days[1], 64)
		given = fmt.Sprintf("%fh", n*24)
	}
	age, err := time.ParseDuration(given)
	if err != nil || age < 0 {
		return errors.New("give days (30 or 30d) or a duration (12h), of less than 290 years")
	}
	*f = ageFlag(age)
	return nil
}

func (f *ageFlag) String() string {
	if *f == 0 {
		return ""
	}
	return fmt.Sprintf("%gd", time.Duration(*f).Hours()/24)
}

func (*ageFlag) Type() string { return "age" }

// secondsFlag is a duration, or a number of seconds.
type secondsFlag time.Duration

func (f *secondsFlag) Set(given string) error {
	given = strings.ToLower(strings.TrimSpace(given))
	if _, err := strconv.ParseFloat(given, 64); err == nil {
		given += "s"
	}
	duration, err := time.ParseDuration(given)
	if err != nil || duration < 0 {
		return errors.New("give seconds (90) or a duration (10m)")
	}
	*f = secondsFlag(duration)
	return nil
}

func (f *secondsFlag) String() string {
	if *f == 0 {
		return ""
	}
	return time.Duration(*f).String()
}

func (*secondsFlag) Type() string { return "duration" }

// choiceFlag takes words from a list, in any letter case.
type choiceFlag struct {
	allowed []string
	// Exactly one of one and many is set.
	one  *string
	many *[]string
}

func (f choiceFlag) Set(given string) error {
	words := []string{given}
	if f.many != nil {
		words = strings.Split(given, ",")
	}
	for _, word := range words {
		word = strings.ToLower(strings.TrimSpace(word))
		if !slices.Contains(f.allowed, word) {
			return fmt.Errorf("use one of %s", strings.Join(f.allowed, ", "))
		} else if f.many != nil {
			*f.many = append(*f.many, word)
		} else {
			*f.one = word
		}
	}
	return nil
}

func (f choiceFlag) String() string {
	if f.many != nil {
		return strings.Join(*f.many, ",")
	}
	return *f.one
}

func (choiceFlag) Type() string { return "word" }

func (f choiceFlag) addTo(cmd *cobra.Command, name, usage string) {
	cmd.Flags().Var(f, name, usage+": "+strings.Join(f.allowed, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name,
		cobra.FixedCompletions(f.allowed, cobra.ShellCompDirectiveNoFileComp)))
}

// pathFlag is a path as a person types it, made absolute.
type pathFlag string

func (f *pathFlag) Set(given string) error {
	path, err := paths.Expand(given)
	if err == nil && path != "" {
		path, err = filepath.Abs(path)
	}
	*f = pathFlag(path)
	return err
}

func (f *pathFlag) String() string { return string(*f) }
func (*pathFlag) Type() string     { return "path" }

func workspaceFlag(cmd *cobra.Command, workspace *string, usage string) {
	cmd.Flags().VarP((*pathFlag)(workspace), "workspace", "C", usage)
	cobra.CheckErr(cmd.MarkFlagDirname("workspace"))
}

func jsonFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON")
}
