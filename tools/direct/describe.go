package direct

import (
	"context"
	"maps"

	"dshmcp/internal/dsh/bridge"
)

// withEitherAdapter are the services that the plugin gives on every DSH, under dsh-as-mcp's names.
var withEitherAdapter = []string{
	"sessionController", "events", "agentResolve", "sessionQueue", "sessionSearch",
	"sessionRename", "sessionModel", "sessionFork", "sessionViews",
}

// Catalog is the choices that DSH accepts. Unavailable says why any is missing.
type Catalog struct {
	bridge.Settings
	SessionCount   *int             `json:"sessionCount,omitempty"`
	Providers      []Provider       `json:"providers,omitempty"`
	ProviderModels []ProviderModels `json:"providerModels,omitempty"`
	Unavailable    []string         `json:"unavailable,omitempty"`
}

// Provider is one route to models.
type Provider struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// ProviderModels are the models of one provider.
type ProviderModels struct {
	Provider string         `json:"provider"`
	Models   []bridge.Model `json:"models"`
}

// Host is what DSH can do.
type Host struct {
	// HostError is why DSH could not be asked, which leaves every service false.
	HostError string          `json:"hostError,omitempty"`
	Services  map[string]bool `json:"harnessServices"`
	Health    *bridge.Process `json:"health,omitempty"`
	Catalog   Catalog         `json:"catalog"`
}

// Describe answers even when DSH does not.
func (d *Driver) Describe(ctx context.Context, withModels bool) Host {
	described, err := d.plugin.Describe(ctx)
	services := map[string]bool{"tokenUsage": true, "shellBackground": described.Services["shell"]}
	for _, name := range withEitherAdapter {
		services[name] = err == nil
	}
	maps.Copy(services, described.Services)
	if err != nil {
		return Host{HostError: err.Error(), Services: services, Catalog: Catalog{Unavailable: []string{err.Error()}}}
	}
	catalog := Catalog{Settings: described.Settings}
	d.addSessionCount(ctx, &catalog)
	d.addProviders(ctx, &catalog, withModels)
	return Host{Services: services, Health: described.Process, Catalog: catalog}
}

func (d *Driver) addSessionCount(ctx context.Context, catalog *Catalog) {
	sessions, err := d.summaries(ctx)
	if err != nil {
		catalog.Unavailable = append(catalog.Unavailable, "sessionCount: "+err.Error())
		return
	}
	catalog.SessionCount = new(len(sessions))
}

func (d *Driver) addProviders(ctx context.Context, catalog *Catalog, withModels bool) {
	models, err := d.service.Models.Catalog(ctx)
	if err != nil {
		catalog.Unavailable = append(catalog.Unavailable, "providers: "+err.Error())
	}
	for _, failure := range models.Failures {
		catalog.Unavailable = append(catalog.Unavailable, "providers: "+string(failure))
	}
	for _, provider := range models.Providers {
		catalog.Providers = append(catalog.Providers, Provider{provider.ID, provider.Name})
		if withModels {
			catalog.ProviderModels = append(catalog.ProviderModels, ProviderModels{provider.ID, provider.Models})
		}
	}
}
