// Package messages is qfleet's queue: the formats of what it stores in NATS
// JetStream, and the operations on them. docs/architecture.md has the protocol.
package messages
