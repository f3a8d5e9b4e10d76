package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela/chela/tool"
)

const (
	// From this version on a server sends no requests: it returns its question, and the client calls again with the answer.
	roundTripProtocol = "2026-07-28"
	inputName         = "approval"
)

var (
	errNoDecision = errors.New("the client's form gave no decision")
	errAsking     = errors.New("the question has gone to the client")
)

// asker puts the approvals of one call to the client's user.
type asker struct {
	call *mcp.CallToolRequest
	// question is what to return in place of the call's result, if anything.
	question atomic.Pointer[mcp.CallToolResult]
}

// approver is nil for a client that shows no forms.
func (a *asker) approver() tool.Approver {
	client := a.call.ClientCapabilities()
	switch {
	case client == nil || client.Elicitation == nil || client.Elicitation.Form == nil && client.Elicitation.URL != nil:
		return nil
	case a.call.ProtocolVersion() >= roundTripProtocol:
		return a.askByResult
	}
	return a.askByRequest
}

func (a *asker) askByRequest(ctx context.Context, request tool.Request) (tool.Decision, error) {
	answer, err := a.call.Session.Elicit(ctx, form(request))
	if err != nil {
		return "", fmt.Errorf("%w (%w)", errNoDecision, err)
	}
	return decisionOf(answer, request)
}

// askByResult takes an answer only for the request that it was given to, so a changed or expired call is asked about anew.
func (a *asker) askByResult(_ context.Context, request tool.Request) (tool.Decision, error) {
	if a.call.Params.RequestState == request.ID {
		answer, _ := a.call.Params.InputResponses[inputName].(*mcp.ElicitResult)
		return decisionOf(answer, request)
	}
	a.question.Store(&mcp.CallToolResult{RequestState: request.ID, InputRequests: mcp.InputRequestMap{inputName: form(request)}})
	return "", errAsking
}

func form(request tool.Request) *mcp.ElicitParams {
	choices := request.Choices()
	slices.Reverse(choices) // a client that picks the first choice by itself then denies
	return &mcp.ElicitParams{Mode: "form", Message: request.Question(), RequestedSchema: map[string]any{
		"type": "object", "required": []string{"decision"},
		"properties": map[string]any{"decision": map[string]any{"type": "string", "title": "Decision", "enum": choices}},
	}}
}

// decisionOf counts only an explicit decision, because some clients accept every form empty.
func decisionOf(answer *mcp.ElicitResult, request tool.Request) (tool.Decision, error) {
	if answer == nil {
		return "", errNoDecision
	}
	chosen, _ := answer.Content["decision"].(string)
	switch decision := tool.Decision(chosen); {
	case answer.Action == "decline":
		return tool.Deny, nil
	case answer.Action == "accept" && slices.Contains(request.Choices(), decision):
		return decision, nil
	}
	return "", errNoDecision
}
