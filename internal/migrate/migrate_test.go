package migrate_test

import (
	"database/sql"
	"maps"
	"os"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

const (
	approvals = `{"version":1,"defaults":{"ask":"always"},"agents":{"*":{"allowlist":[{"pattern":"/usr/bin/git"},{"pattern":"x","argPattern":"(?=y)"}]}}}`
	job       = `{"id":"j1","name":"morning","enabled":true,"schedule":{"kind":"cron","expr":"0 9 * * *","tz":"Asia/Shanghai"},
		"sessionTarget":"main","wakeMode":"now","payload":{"kind":"systemEvent","text":"good morning"},"createdAtMs":1,
		"scheduledToolPolicy":{"version":1,"mode":"trusted"},"state":{}}`
)

func olderState(source Dirs) {
	source.Put("exec-approvals.json", "\ufeff"+approvals)
	source.Put("cron/jobs.json", `{"version":1,"jobs":[`+job+`]}`)
	source.Put("credentials/telegram-allowFrom.json", `{"version":1,"allowFrom":["4242"]}`)
}

func newerState(source Dirs) {
	source.Put("state/openclaw.sqlite", "")
	db, err := sql.Open("sqlite", source.Path("state/openclaw.sqlite"))
	Check(source.TB, err)
	defer db.Close()
	_, err = db.Exec(`PRAGMA journal_mode = WAL;
		CREATE TABLE exec_approvals_config AS SELECT '` + approvals + `' AS raw_json;
		CREATE TABLE cron_jobs AS SELECT '` + job + `' AS job_json;
		CREATE TABLE channel_pairing_allow_entries AS SELECT 'telegram' AS channel_key, 'default' AS account_id, '4242' AS entry`)
	Check(source.TB, err)
}

func TestMigrate(t *testing.T) {
	for name, putState := range map[string]func(Dirs){"2026.5": olderState, "2026.9": newerState} {
		t.Run(name, func(t *testing.T) {
			u := clitest.New(t, "// mine\n{tools: {profile: 'full'}}")
			source := Dirs{Workspace: u.UserHome + "/.openclaw", TB: t}
			source.Put("openclaw.json", `{wizard: {lastRunAt: "x"}, tools: {$include: "tools.json"},
				agents: {defaults: {workspace: "~/.openclaw/workspace", sandbox: {mode: "all", backend: "docker"}}, list: [{id: "main", identity: {emoji: "x"}}]},
				channels: {telegram: {botToken: "${BOT}", allowFrom: [9007199254740993]}, whatsapp: {}}}`)
			source.Put("tools.json", `{profile: "coding", deny: ["browser"]}`)
			source.Put(".env", "BOT=123:a-token-for-the-test\n")
			source.Put("workspace/memory/note.md", "the gate code is heron")
			source.Put("skills/tea/SKILL.md", "---\nname: tea\ndescription: Brew tea\n---\nBoil water.")
			putState(source)
			before := source.Tree()

			Contains(t, u.OK("migrate", "--dry-run"), "Would carry", "the cron job morning")
			if entries, _ := os.ReadDir(u.Home); len(entries) != 1 {
				t.Errorf("a dry run left %v", entries)
			}
			report := u.OK("migrate")
			Contains(t, report, "wizard", "channels.whatsapp", "sandbox.backend", "tools.profile, which chela's config sets differently", "entry x of *", "sandbox.")
			Lacks(t, report, "a-token-for")
			saved := u.Get(u.Home + "/config.json")
			Contains(t, saved, "// mine", "${BOT}", "9007199254740993", u.Home+"/workspace", `"always"`)

			u.Put(u.Home+"/workspace/memory/note.md", "the gate code is crane")
			u.OK("migrate")
			u.Holds(u.Home+"/config.json", saved)
			Contains(t, u.OK("call", "memory_search", "query=gate code"), "crane")
			Contains(t, u.OK("tools", "--all"), "denied by tools.deny")
			Contains(t, u.OK("skills", "list"), "tea")
			Contains(t, u.OK("approvals", "rules"), "/usr/bin/git")
			Contains(t, u.OK("pairing", "list"), "4242")
			Contains(t, u.OK("call", "cron", "action=list", "--json"), "morning", `"total":1`)
			if !maps.Equal(before, source.Tree()) {
				t.Error("the source has changed")
			}
		})
	}
}

func TestNoRestrictionIsDropped(t *testing.T) {
	u := clitest.New(t, "")
	u.Put(u.UserHome+"/.openclaw/openclaw.json", `{tools: {deny: ["${UNSET}"]}}`)
	_, problem := u.Run(1, "migrate")
	Contains(t, problem, "tools.deny", "UNSET")
}
