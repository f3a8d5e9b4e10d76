package modeltest

import "encoding/json"

func parseGemini(s *Server, body node) (request Request) {
	for _, part := range body.list("systemInstruction", "parts") {
		request.System += part.text("text")
	}
	for _, group := range body.list("tools") {
		for _, each := range group.list("functionDeclarations") {
			require(!each.has("parameters"), "parameters and parametersJsonSchema exclude each other")
			request.addTool(each.text("name"), each.at("parametersJsonSchema"))
		}
	}
	for _, entry := range body.list("contents") {
		message := Message{Role: map[string]string{"user": "user", "model": "assistant"}[entry.text("role")]}
		require(message.Role != "" && len(entry.list("parts")) > 0, "a turn needs a role and parts")
		results := 0
		for _, part := range entry.list("parts") {
			switch call, response := part.at("functionCall"), part.at("functionResponse"); {
			case call.has():
				require(call.isObject("args"), "args is not an object")
				message.Calls = append(message.Calls, Call{call.text("id"), call.text("name"), encode(call.at("args").value)})
				if len(message.Calls) == 1 {
					require(part.has("thoughtSignature"), "a function call is missing a thought_signature")
					s.checkEcho(message, part.text("thoughtSignature") == signature)
				}
			case response.has():
				require(response.isObject("response") && response.text("name") != "", "a response needs a name and an object")
				require(results > 0 || request.Last().Role == "assistant", "all responses must come in one turn")
				result := Message{Role: "tool", CallID: response.text("id"), Text: response.text("response", "output") + response.text("response", "error")}
				for _, inner := range response.list("parts") {
					result.addImage(inner.text("inlineData", "data"))
				}
				request.Messages, results = append(request.Messages, result), results+1
			case part.has("inlineData"):
				message.addImage(part.text("inlineData", "data"))
			default:
				require(part.text("text") != "" || part.has("thoughtSignature"), "a part is empty")
				message.Text += part.text("text")
			}
		}
		if results == 0 {
			request.Messages = append(request.Messages, message)
		}
	}
	return request
}

func streamGemini(answer Answer, inputTokens int) (events []any) {
	add := func(finish string, parts ...any) {
		events = append(events, object{
			"candidates":    []any{object{"content": object{"role": "model", "parts": parts}, "finishReason": finish}},
			"usageMetadata": object{"promptTokenCount": inputTokens, "candidatesTokenCount": outputTokens},
		})
	}
	for _, part := range halves(answer.Text) {
		add("", object{"text": part})
	}
	finish := "STOP"
	for i, call := range answer.Calls {
		if !json.Valid([]byte(call.Args)) {
			finish = "MALFORMED_FUNCTION_CALL"
			break
		}
		part := object{"functionCall": object{"id": call.ID, "name": call.Name, "args": json.RawMessage(call.Args)}}
		if i == 0 && answer.Think {
			part["thoughtSignature"] = signature
		}
		add("", part)
	}
	if answer.Truncated {
		finish = "MAX_TOKENS"
	}
	add(finish, object{"text": ""})
	return events
}
