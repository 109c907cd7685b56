package adaptertest

// RuleNames returns every name that a fault can have.
func RuleNames() []string {
	names := []string{"panic", "read-only"}
	for _, rule := range rules {
		names = append(names, rule.name)
	}
	return names
}
