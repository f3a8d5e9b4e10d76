package modeltest

import "strings"

func anthropicFailure(message string) any {
	return object{"type": "error", "error": object{"type": "api_error", "message": message}}
}

func parseAnthropic(s *Server, body node) Request {
	request := Request{Model: body.text("model")}
	limit, _ := body.at("max_tokens").value.(float64)
	require(request.Model != "" && limit > 0 && body.at("stream").value == true, "model, max_tokens and stream are needed")
	if budget, _ := body.at("thinking", "budget_tokens").value.(float64); body.text("thinking", "type") == "enabled" {
		require(budget >= 1024 && budget < limit, "the budget for thinking is out of range")
	}
	require(strings.Count(encode(body.value), `"cache_control"`) <= 4, "there are over 4 cache marks")
	for _, block := range body.list("system") {
		request.System += block.text("text")
	}
	for _, each := range body.list("tools") {
		request.addTool(each.text("name"), each.at("input_schema"))
	}
	for _, entry := range body.list("messages") {
		message, echoed := Message{Role: entry.text("role")}, false
		require(message.Role == "user" || message.Role == "assistant", "%q is no role", message.Role)
		require(len(entry.list("content")) > 0, "a message is empty")
		for i, block := range entry.list("content") {
			switch block.text("type") {
			case "thinking":
				require(i == 0 && block.text("thinking") == thought && block.text("signature") == signature, "thinking was changed or moved")
				echoed = true
			case "tool_use":
				require(isName(block.text("id"), 200) && block.isObject("input"), "the call %q is malformed", block.text("id"))
				message.Calls = append(message.Calls, Call{block.text("id"), block.text("name"), encode(block.at("input").value)})
			case "tool_result":
				require(message.Text == "" && (i > 0 || request.Last().Role == "assistant"), "results must come together, ahead of any text")
				result := Message{Role: "tool", CallID: block.text("tool_use_id")}
				for _, inner := range block.list("content") {
					result.addBlock(inner)
				}
				request.Messages = append(request.Messages, result)
			default:
				message.addBlock(block)
			}
		}
		s.checkEcho(message, echoed)
		if message.Text != "" || message.Images+len(message.Calls) > 0 {
			request.Messages = append(request.Messages, message)
		}
	}
	return request
}

func (m *Message) addBlock(block node) {
	if block.text("type") == "image" {
		m.addImage(block.text("source", "data"))
		return
	}
	require(strings.TrimSpace(block.text("text")) != "", "a text block is empty")
	m.Text += block.text("text")
}

func streamAnthropic(answer Answer, inputTokens int) []any {
	events := []any{object{"type": "message_start", "message": object{"usage": object{"input_tokens": inputTokens, "output_tokens": 1}}}, object{"type": "ping"}}
	index := 0
	add := func(block object, kind, field, whole string, last ...object) {
		events = append(events, object{"type": "content_block_start", "index": index, "content_block": block})
		for _, delta := range append([]object{{"type": kind, field: halves(whole)[0]}, {"type": kind, field: halves(whole)[1]}}, last...) {
			events = append(events, object{"type": "content_block_delta", "index": index, "delta": delta})
		}
		events = append(events, object{"type": "content_block_stop", "index": index})
		index++
	}
	if answer.Think {
		add(object{"type": "thinking", "thinking": ""}, "thinking_delta", "thinking", thought, object{"type": "signature_delta", "signature": signature})
	}
	add(object{"type": "text", "text": ""}, "text_delta", "text", answer.Text)
	stop := "end_turn"
	for _, call := range answer.Calls {
		stop = "tool_use"
		add(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Args)
	}
	if answer.Truncated {
		stop = "max_tokens"
	}
	return append(events, object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": outputTokens}}, object{"type": "message_stop"})
}
