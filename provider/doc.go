// Package provider is the contract for the services that a Go program can register with chela.
package provider
