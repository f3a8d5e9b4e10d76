package config

// credentialFiles returns the files that channels' credentials are kept in, by the keys that name them.
func (c *Config) credentialFiles() map[string]string {
	files := map[string]string{}
	add := func(key, path string) {
		if path != "" {
			files["channels."+key] = c.Abs(path)
		}
	}
	if telegram := c.Channels.Telegram; telegram != nil {
		add("telegram.tokenFile", telegram.TokenFile)
		for id, account := range telegram.Accounts {
			add("telegram.accounts."+id+".tokenFile", account.TokenFile)
		}
	}
	if irc := c.Channels.IRC; irc != nil {
		add("irc.passwordFile", irc.PasswordFile)
		for id, account := range irc.Accounts {
			add("irc.accounts."+id+".passwordFile", account.PasswordFile)
		}
	}
	return files
}
