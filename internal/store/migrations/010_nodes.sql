-- Invitations that no device has used yet. Pairings are in the pairing table.
CREATE TABLE node_invitations (
  token_hash TEXT PRIMARY KEY,
  expires_ms INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
