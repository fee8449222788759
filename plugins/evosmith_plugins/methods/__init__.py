"""The methods. Each imports only `evosmith` and `evosmith_kit`, as a third party's would."""
