package config

// Gateway is the gateway section.
type Gateway struct {
	Nodes Nodes `json:"nodes" policy:"true"`
}
