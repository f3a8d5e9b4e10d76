package config

// Nodes says what paired devices may do.
type Nodes struct{}
