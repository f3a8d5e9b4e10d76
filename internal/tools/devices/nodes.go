package devices

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/chela/chela/tool"
)

type nodesArgs struct {
	Action    string  `json:"action" enum:"status,describe,pending,approve,reject,notify,location_get,camera_snap,camera_clip,camera_list,camera_ptz,photos_latest,screen_snapshot,screen_record,notifications_list,notifications_action,device_status,device_info,device_permissions,device_health,which,invoke"`
	Node      string  `json:"node,omitempty" jsonschema:"Name or id; optional if only one fits"`
	RequestID string  `json:"requestId,omitempty" jsonschema:"approve, reject"`
	TimeoutMs float64 `json:"timeoutMs,omitempty" alias:"invokeTimeoutMs" arg:"hidden" jsonschema:"How long the node has to answer (30000)"`

	Title    string `json:"title,omitempty" jsonschema:"notify"`
	Body     string `json:"body,omitempty"`
	Sound    string `json:"sound,omitempty" arg:"hidden"`
	Priority string `json:"priority,omitempty" enum:"passive,active,timeSensitive" arg:"hidden"`
	Delivery string `json:"delivery,omitempty" enum:"system,overlay,auto" arg:"hidden"`

	DesiredAccuracy   string   `json:"desiredAccuracy,omitempty" enum:"coarse,balanced,precise"`
	MaxAgeMs          *float64 `json:"maxAgeMs,omitempty" arg:"hidden" jsonschema:"location_get: the oldest position that will do"`
	LocationTimeoutMs float64  `json:"locationTimeoutMs,omitempty" arg:"hidden"`

	recordArgs

	NotificationKey       string `json:"notificationKey,omitempty"`
	NotificationAction    string `json:"notificationAction,omitempty" enum:"open,dismiss,reply"`
	NotificationReplyText string `json:"notificationReplyText,omitempty"`

	PTZOperation string   `json:"ptzOperation,omitempty" enum:"status,set,move,home" arg:"hidden"`
	PanDegrees   *float64 `json:"panDegrees,omitempty" arg:"hidden"`
	TiltDegrees  *float64 `json:"tiltDegrees,omitempty" arg:"hidden"`
	ZoomPercent  *float64 `json:"zoomPercent,omitempty" arg:"hidden"`

	Bins             []string `json:"bins,omitempty" jsonschema:"which: programs to look for"`
	InvokeCommand    string   `json:"invokeCommand,omitempty"`
	InvokeParamsJSON string   `json:"invokeParamsJson,omitempty"`
}

func (t tools) nodesTool() tool.Tool {
	spec := tool.Spec{Name: "nodes", Group: "nodes", Doc: "Use the owner's paired phones and computers. status lists them. To run a command on one, use exec with host node."}
	return tool.Planned(spec, func(ctx context.Context, args nodesArgs) (plan tool.Plan, err error) {
		switch args.Action {
		case "status", "pending", "describe":
			return tool.Plan{Run: func(context.Context) (tool.Result, error) { return t.list(args) }}, nil
		case "approve", "reject":
			return t.planAnswer(args)
		case "camera_snap":
			return t.planSnap(args)
		}
		o, err := t.orderOf(ctx, args)
		if err != nil {
			return plan, err
		}
		o.timeout = cmp.Or(timeoutOf(args.TimeoutMs), o.timeout)
		return t.plan(args.Node, o)
	})
}

func needs(action, what string) error { return tool.Errorf(tool.Invalid, "%s needs %s", action, what) }

func (t tools) orderOf(ctx context.Context, args nodesArgs) (order, error) {
	o := order{command: strings.Replace(args.Action, "_", ".", 1), params: object{}}
	switch args.Action {
	case "notify":
		if strings.TrimSpace(args.Title+args.Body) == "" {
			return o, needs(args.Action, "title or body")
		}
		params := given(object{"sound": args.Sound, "priority": args.Priority, "delivery": args.Delivery})
		params["title"], params["body"] = args.Title, args.Body
		return order{command: "system.notify", params: params, present: notified}, nil
	case "location_get":
		o.params = given(object{"maxAgeMs": args.MaxAgeMs, "timeoutMs": args.LocationTimeoutMs, "desiredAccuracy": args.DesiredAccuracy})
		o.timeout = defaultTimeout + timeoutOf(args.LocationTimeoutMs)
	case "camera_clip", "screen_record":
		return t.clipOrder(ctx, o.command, args.recordArgs)
	case "photos_latest", "screen_snapshot":
		return t.pictureOrder(o.command, args.recordArgs), nil
	case "camera_ptz":
		return ptzOrder(args)
	case "notifications_action":
		if args.NotificationKey == "" || args.NotificationAction == "" || args.NotificationAction == "reply" && args.NotificationReplyText == "" {
			return o, needs(args.Action, "notificationKey, notificationAction and, for a reply, notificationReplyText")
		}
		o.command = "notifications.actions"
		o.params = given(object{"key": args.NotificationKey, "action": args.NotificationAction, "replyText": args.NotificationReplyText})
	case "which":
		if len(args.Bins) == 0 || len(args.Bins) > 64 {
			return o, needs(args.Action, "1 to 64 names in bins")
		}
		o.command, o.params = "system.which", object{"bins": args.Bins}
	case "invoke":
		return invokeOrder(tool.CallerOf(ctx), strings.TrimSpace(args.InvokeCommand), cmp.Or(strings.TrimSpace(args.InvokeParamsJSON), "{}"))
	}
	return o, nil
}

func notified(ctx context.Context, n Node, payload json.RawMessage) (tool.Result, error) {
	var answer struct{ Shown string }
	if json.Unmarshal(payload, &answer) == nil && (answer.Shown == "page" || answer.Shown == "terminal") {
		return done("System notifications are off, so it shows only in the "+answer.Shown+" of")(ctx, n, payload)
	}
	return done("Notified")(ctx, n, payload)
}

func ptzOrder(args nodesArgs) (order, error) {
	if args.DeviceID == "" || args.PTZOperation == "" {
		return order{}, needs(args.Action, "deviceId, from camera_list, and ptzOperation: status, home, or set or move with panDegrees, tiltDegrees or zoomPercent")
	}
	if args.PTZOperation == "status" {
		return order{command: "camera.ptz.status", params: object{"deviceId": args.DeviceID}}, nil
	}
	params, axes := object{"deviceId": args.DeviceID, "operation": args.PTZOperation}, object{}
	for name, value := range map[string]*float64{"panDegrees": args.PanDegrees, "tiltDegrees": args.TiltDegrees, "zoomPercent": args.ZoomPercent} {
		if value != nil {
			axes[name] = *value
		}
	}
	if key := map[string]string{"set": "target", "move": "delta"}[args.PTZOperation]; key != "" {
		params[key] = axes
	}
	return order{command: "camera.ptz.control", params: params}, nil
}

func invokeOrder(caller tool.Caller, command, params string) (order, error) {
	switch {
	case command == "":
		return order{}, needs("invoke", "invokeCommand")
	case !json.Valid([]byte(params)):
		return order{}, tool.Errorf(tool.Invalid, "invokeParamsJson is not JSON")
	case among(notByInvoke, command):
		return order{}, tool.Errorf(tool.Denied, "invoke does not send %s; use exec with host node", command)
	case among("canvas.*", command) && !caller.Offered("canvas"):
		return order{}, tool.Errorf(tool.Denied, "invoke does not send %s, since the canvas tool is not available", command)
	case among(recording, command) && caller.Door != tool.DoorHTTP:
		return order{}, tool.Errorf(tool.Invalid, "%s answers with a whole file; use the action of that name, which saves it", command)
	}
	return order{command: command, params: json.RawMessage(params)}, nil
}

func (t tools) list(args nodesArgs) (tool.Result, error) {
	if args.Action == "describe" {
		n, err := t.hub.find(args.Node, "")
		return tool.Text(n.line()).WithDetails(n), err
	}
	waiting, err := t.hub.Nodes(false)
	if err != nil {
		return tool.Result{}, err
	}
	if args.Action == "pending" {
		return tool.Text(cmp.Or(lines(waiting), "No device is waiting to be paired.")).WithDetails(object{"pending": waiting}), nil
	}
	paired, err := t.hub.Nodes(true)
	content := cmp.Or(lines(slices.Concat(paired, waiting)), "No node is paired. The user can pair one with chela node invite.")
	if !t.hub.InGateway {
		content += "\nNo gateway is running, so no node can connect."
	}
	return tool.Text(content).WithDetails(object{"nodes": paired}), err
}

func lines(nodes []Node) string {
	var all []string
	for _, n := range nodes {
		all = append(all, n.line())
	}
	return strings.Join(all, "\n")
}

func (n Node) line() string {
	if !n.Paired {
		return fmt.Sprintf("%s: %s, from %s, waiting to be paired; requestId %s", n.Label, n.Platform, n.Address, n.RequestID)
	}
	line := fmt.Sprintf("%s: %s, %s, %s. Has: %s", n.Label, n.presence(), n.Platform, n.Address, cmp.Or(strings.Join(n.Commands, " "), "nothing"))
	if len(n.Blocked) > 0 {
		line += ". Off in gateway.nodes: " + strings.Join(n.Blocked, " ")
	}
	return line
}

// planAnswer leaves pairing to the owner: a model may only propose it.
func (t tools) planAnswer(args nodesArgs) (plan tool.Plan, err error) {
	waiting, err := t.hub.Nodes(false)
	if err != nil {
		return plan, err
	}
	i := slices.IndexFunc(waiting, func(n Node) bool { return strings.EqualFold(n.RequestID, strings.TrimSpace(args.RequestID)) })
	if i < 0 {
		return plan, tool.Errorf(tool.NotFound, "no request has the requestId %q. Waiting:\n%s", args.RequestID, cmp.Or(lines(waiting), "none"))
	}
	n, answer, words := waiting[i], t.hub.book().Reject, "Rejected %s."
	if args.Action == "approve" {
		answer, words = t.hub.book().Approve, "Paired %s. It connects at its next try."
		plan.Acts = []tool.Act{{Kind: tool.Confirm, Target: fmt.Sprintf("pair the device %s (%s, from %s), which shows the code %s", n.Label, n.Platform, n.Address, n.RequestID)}}
	}
	plan.Run = func(context.Context) (tool.Result, error) {
		_, err := answer(kind, n.RequestID)
		return tool.Textf(words, n.Label).WithDetails(object{"ok": true, "requestId": n.RequestID, "nodeId": n.ID}), err
	}
	return plan, nil
}
