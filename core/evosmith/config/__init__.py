"""From TOML to components: settings, the registry of plugins, the builder, and each component's identity."""
