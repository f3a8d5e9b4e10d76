package modeltest

import "encoding/json"

func openAIFailure(message string) any { return object{"error": object{"message": message}} }

func parseCompletions(s *Server, body node) Request {
	request := Request{Model: body.text("model")}
	require(request.Model != "" && body.at("stream").value == true, "model and stream are needed")
	require(!body.has("tools") || len(body.list("tools")) > 0, "tools is empty")
	for _, each := range body.list("tools") {
		require(each.text("type") == "function", "a tool has no type")
		request.addTool(each.text("function", "name"), each.at("function", "parameters"))
	}
	for _, entry := range body.list("messages") {
		message := Message{Role: entry.text("role"), Text: entry.text("content"), CallID: entry.text("tool_call_id")}
		for _, part := range entry.list("content") {
			if message.Text += part.text("text"); part.text("type") == "image_url" {
				require(message.Role == "user", "only a user message may hold an image")
				message.addImage(part.text("image_url", "url"))
			}
		}
		for _, call := range entry.list("tool_calls") {
			id, args := call.text("id"), call.text("function", "arguments")
			require(id != "" && len(id) <= 40 && call.text("type") == "function" && json.Valid([]byte(args)), "the call %q is malformed", id)
			message.Calls = append(message.Calls, Call{id, call.text("function", "name"), args})
		}
		require(entry.has("content") || len(message.Calls) > 0, "a message has no content")
		s.checkEcho(message, entry.text("reasoning_content") == thought)
		if message.Role == "system" {
			request.System += message.Text
		} else {
			request.Messages = append(request.Messages, message)
		}
	}
	return request
}

func streamCompletions(answer Answer, inputTokens int) (events []any) {
	add := func(delta object) {
		events = append(events, object{"choices": []any{object{"index": 0, "delta": delta}}})
	}
	for i, part := range halves(answer.Text) {
		if answer.Think {
			add(object{"reasoning_content": halves(thought)[i]})
		}
		add(object{"role": "assistant", "content": part})
	}
	finish := "stop"
	for i, call := range answer.Calls {
		finish = "tool_calls"
		add(object{"tool_calls": []any{object{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": ""}}}})
	}
	for half := range 2 {
		for i, call := range answer.Calls {
			add(object{"tool_calls": []any{object{"index": i, "function": object{"arguments": halves(call.Args)[half]}}}})
		}
	}
	if answer.Truncated {
		finish = "length"
	}
	return append(events, object{"choices": []any{object{"index": 0, "delta": object{}, "finish_reason": finish}}},
		object{"choices": []any{}, "usage": object{"prompt_tokens": inputTokens, "completion_tokens": outputTokens}}, "[DONE]")
}

func responsesFailure(message string) any { return object{"type": "error", "message": message} }

func parseResponses(s *Server, body node) Request {
	request := Request{Model: body.text("model"), System: body.text("instructions")}
	require(request.Model != "" && body.at("stream").value == true && body.at("store").value == false, "model, stream and store are needed")
	for _, each := range body.list("tools") {
		require(each.at("strict").value == false, "a strict tool may have no optional properties")
		request.addTool(each.text("name"), each.at("parameters"))
	}
	reasoned, dangling := false, false
	for _, item := range body.list("input") {
		message := Message{Role: item.text("role"), Text: item.text("content") + item.text("output"), CallID: item.text("call_id")}
		for _, part := range append(item.list("content"), item.list("output")...) {
			if message.Text += part.text("text"); part.text("type") == "input_image" {
				message.addImage(part.text("image_url"))
			}
		}
		last := len(request.Messages) - 1
		switch item.text("type") {
		case "reasoning":
			require(item.text("encrypted_content") == signature, "reasoning is not stored, and this is not its whole content")
			reasoned, dangling = true, true
			continue
		case "function_call":
			require(isName(message.CallID, 64) && item.text("arguments") != "", "the call %q is malformed", message.CallID)
			if last < 0 || request.Messages[last].Role != "assistant" {
				request.Messages, last = append(request.Messages, Message{Role: "assistant"}), last+1
			}
			request.Messages[last].Calls = append(request.Messages[last].Calls, Call{message.CallID, item.text("name"), item.text("arguments")})
			s.checkEcho(request.Messages[last], reasoned)
			dangling = false
			continue
		case "function_call_output":
			message.Role = "tool"
		case "message":
			require(item.text("phase") != "", "a message has lost its phase")
		}
		require(!dangling || item.text("type") == "message", "reasoning came without the item that followed it")
		reasoned, dangling = reasoned && message.Role == "assistant", false
		request.Messages = append(request.Messages, message)
	}
	return request
}

func streamResponses(answer Answer, inputTokens int) []any {
	events := []any{object{"type": "response.created", "response": object{"error": nil}}, object{"type": "response.in_progress"}}
	add := func(stage string, item object) {
		events = append(events, object{"type": "response.output_item." + stage, "item": item})
	}
	if answer.Think {
		add("added", object{"type": "reasoning", "id": "rs_1", "encrypted_content": signature[:2]})
		add("done", object{"type": "reasoning", "id": "rs_1", "summary": []any{}, "encrypted_content": signature})
	}
	if answer.Text != "" {
		for _, part := range halves(answer.Text) {
			events = append(events, object{"type": "response.output_text.delta", "delta": part})
		}
		add("done", object{"type": "message", "id": "msg_1", "role": "assistant", "phase": "final_answer", "content": []any{object{"type": "output_text", "text": answer.Text}}})
	}
	for _, call := range answer.Calls {
		add("added", object{"type": "function_call", "id": "fc_" + call.ID, "call_id": call.ID, "name": call.Name, "arguments": ""})
		events = append(events, object{"type": "response.function_call_arguments.delta", "delta": call.Args})
		add("done", object{"type": "function_call", "id": "fc_" + call.ID, "call_id": call.ID, "name": call.Name, "arguments": call.Args})
	}
	end := "response.completed"
	if answer.Truncated {
		end = "response.incomplete"
	}
	return append(events, object{"type": end, "response": object{"usage": object{"input_tokens": inputTokens, "output_tokens": outputTokens}}})
}
