package cli

import "github.com/chela/chela/tool"

// terminalApprover asks at the terminal. It is nil where there is none.
func terminalApprover() tool.Approver { return nil }
