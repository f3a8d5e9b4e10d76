// A2UI v0.8, with its standard catalogue.

/** @typedef {{id: string, weight?: number, component: Record<string, any>}} Component */
/** @typedef {{path: string, value: unknown}} Change */
/** @typedef {{id: string, root?: string, colour?: string, components: Component[], changes: Change[]}} Surface */

export const blankPage = `<!doctype html><meta name="viewport" content="width=device-width"><style>
  :root { color-scheme: light dark; --accent: #c8401f; --line: #8884; background: Canvas; font: 16px/1.45 system-ui, sans-serif }
  body { max-width: 720px; margin: auto; padding: 16px }
  body, label, .Column, .List, .Tabs { display: flex; flex-direction: column; gap: 12px }
  .Row, .horizontal, nav, .CheckBox { display: flex; flex-flow: row wrap; gap: 12px }
  h1, h2, h3, h4, h5, p { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere }
  small { opacity: .7 } label { gap: 4px } img, video { max-width: 100%; border-radius: 8px } hr { width: 100%; margin: 0; border: 0; border-top: 1px solid var(--line) }
  .Card { padding: 16px; border: 1px solid var(--line); border-radius: 14px; background: #8881 }
  button, input, textarea, select { padding: 9px 14px; border: 1px solid var(--line); border-radius: 10px; background: none; color: inherit; font: inherit; accent-color: var(--accent) }
  .primary, [aria-selected=true] { border-color: transparent; background: var(--accent); color: #fff }
</style><body>`;

/**
 * @param {any[]} entries
 * @returns {Record<string, unknown>}
 */
const objectOf = (entries) => Object.fromEntries(entries.map((entry) =>
  [entry.key, entry.valueMap ? objectOf(entry.valueMap) : entry.valueString ?? entry.valueNumber ?? entry.valueBoolean]));

/**
 * Applies a stream of messages. A surface keeps only the changes of data that this stream brings:
 * the data itself lives in the canvas, where the user edits it.
 * @param {Map<string, Surface>} surfaces
 * @param {string} jsonl
 */
export function apply(surfaces, jsonl) {
  surfaces.forEach((surface) => (surface.changes = []));
  for (const line of jsonl.split("\n").filter((each) => each.trim())) {
    const { surfaceUpdate, dataModelUpdate, beginRendering, deleteSurface } = JSON.parse(line);
    const id = (surfaceUpdate ?? dataModelUpdate ?? beginRendering ?? deleteSurface).surfaceId ?? "main";
    const surface = surfaces.get(id) ?? { id, components: [], changes: [{ path: "/", value: {} }] };
    surfaces.set(id, surface);
    if (surfaceUpdate) surface.components = [...new Map([...surface.components, ...surfaceUpdate.components].map((each) => [each.id, each])).values()];
    if (dataModelUpdate) surface.changes.push({ path: dataModelUpdate.path ?? "/", value: objectOf(dataModelUpdate.contents) });
    if (beginRendering) Object.assign(surface, { root: beginRendering.root, colour: beginRendering.styles?.primaryColor });
    if (deleteSurface) surfaces.delete(id);
  }
}

/**
 * Runs in the canvas. It leaves what the user enters in `a2ui.data`, and the buttons pressed in `a2ui.actions`, for eval to read.
 * @param {Surface[]} surfaces
 */
export function draw(surfaces) {
  const maxDrawn = 5000;
  /** @type {{data: Record<string, any>, actions: object[]}} */
  const state = (/** @type {any} */ (window).a2ui ??= { data: {}, actions: [] });
  let drawn = 0;

  /** @type {(tag: string, properties?: object, ...children: (Node | string)[]) => HTMLElement} */
  const make = (tag, properties = {}, ...children) => {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  };
  /** @type {(path: string, scope: string[]) => string[]} A path without a first slash is relative to a list's item. */
  const keysOf = (path, scope) => [...scope.slice(0, path.startsWith("/") ? 1 : undefined), ...path.split("/").filter((key) => key && key !== ".")];
  /** @type {(keys: string[]) => any} */
  const get = (keys) => keys.reduce((within, key) => within?.[key], state.data);
  /** @type {(keys: string[], value: unknown) => void} */
  const set = (keys, value) => {
    keys.slice(0, -1).reduce((within, key) => (within[key] ??= {}), state.data)[keys[keys.length - 1]] = value;
  };

  /**
   * @param {Map<string, Component>} components
   * @param {string} id
   * @param {string[]} scope The surface's id, then the keys of the list's item.
   * @param {string[]} above
   * @returns {HTMLElement}
   */
  function build(components, id, scope, above) {
    const found = components.get(id);
    if (!found) return make("span"); // it may come with a later message
    if (above.includes(id)) throw new Error(`the component ${id} contains itself`);
    if (++drawn > maxDrawn) throw new Error(`over ${maxDrawn} components`);
    const [[kind, props]] = Object.entries(found.component);
    /** @type {(inner: string, within?: string[]) => HTMLElement} */
    const child = (inner, within = scope) => build(components, inner, within, [...above, id]);
    /** @type {(bound: any) => any} */
    const value = (bound) => (typeof bound !== "object" ? bound : (bound.path && get(keysOf(bound.path, scope))) ??
      bound.literalString ?? bound.literalNumber ?? bound.literalBoolean ?? bound.literalArray) ?? "";
    /** @type {(bound: any, tag: string, properties: object, read: (input: any) => unknown, ...options: Node[]) => HTMLElement} */
    const field = (bound, tag, properties, read, ...options) => {
      const input = make(tag, properties, ...options);
      input.oninput = () => bound?.path && set(keysOf(bound.path, scope), read(input));
      return make("label", {}, String(value(props.label)), input);
    };
    /** @type {(name?: string) => string} */
    const flex = (name = "") => name.replace(/[A-Z]/, (capital) => `-${capital.toLowerCase()}`);
    const container = () => {
      const { explicitList = [], template } = props.children ?? {};
      const list = template ? keysOf(template.dataBinding, scope) : [];
      const items = template ? Object.keys(get(list) ?? {}).map((key) => child(template.componentId, [...list, key])) : [];
      const box = make("div", { className: props.direction ?? "" }, ...explicitList.map((/** @type {string} */ each) => child(each)), ...items);
      Object.assign(box.style, { justifyContent: flex(props.distribution), alignItems: props.alignment ?? "" });
      return box;
    };
    const press = () => state.actions.push({
      name: props.action?.name, surfaceId: scope[0], sourceComponentId: id, timestamp: new Date().toISOString(),
      context: Object.fromEntries((props.action?.context ?? []).map((/** @type {any} */ each) => [each.key, value(each.value)])),
    });
    /** @type {Record<string, () => HTMLElement>} */
    const catalogue = {
      Row: container, Column: container, List: container,
      Text: () => make(/^h[1-5]$/.test(props.usageHint) ? props.usageHint : props.usageHint === "caption" ? "small" : "p", {}, String(value(props.text))),
      Icon: () => make("small", {}, String(value(props.name))),
      Image: () => make("img", { src: value(props.url), alt: value(props.altText) }),
      Video: () => make("video", { src: value(props.url), controls: true }),
      AudioPlayer: () => make("audio", { src: value(props.url), controls: true }),
      Divider: () => make("hr"),
      Card: () => make("div", {}, child(props.child)),
      Modal: () => make("details", {}, make("summary", {}, child(props.entryPointChild)), child(props.contentChild)),
      Button: () => make("button", { className: props.primary ? "primary" : "", onclick: press }, child(props.child)),
      CheckBox: () => field(props.value, "input", { type: "checkbox", checked: Boolean(value(props.value)) }, (input) => input.checked),
      Slider: () => field(props.value, "input", { type: "range", min: props.minValue ?? 0, max: props.maxValue ?? 100, value: value(props.value) }, (input) => input.valueAsNumber),
      DateTimeInput: () => {
        const type = !props.enableTime ? "date" : props.enableDate ? "datetime-local" : "time";
        return field(props.value, "input", { type, value: value(props.value) }, (input) => input.value);
      },
      TextField: () => {
        const type = new Map([["obscured", "password"], ["number", "number"], ["date", "date"]]).get(props.textFieldType);
        return field(props.text, props.textFieldType === "longText" ? "textarea" : "input", { ...(type && { type }), value: value(props.text) }, (input) => input.value);
      },
      MultipleChoice: () => field(props.selections, "select", { multiple: props.maxAllowedSelections !== 1 },
        (select) => Array.from(select.selectedOptions, (option) => option.value),
        ...props.options.map((/** @type {any} */ each) => new Option(value(each.label), each.value, false, value(props.selections).includes(each.value)))),
      Tabs: () => {
        /** @type {{tab: HTMLElement, panel: HTMLElement}[]} */
        const tabs = props.tabItems.map((/** @type {any} */ each, /** @type {number} */ i) =>
          ({ tab: make("button", { onclick: () => choose(i) }, String(value(each.title))), panel: make("div", {}, child(each.child)) }));
        /** @param {number} chosen */
        const choose = (chosen) => tabs.forEach(({ tab, panel }, i) => {
          tab.ariaSelected = String(i === chosen);
          panel.hidden = i !== chosen;
        });
        choose(0);
        return make("div", {}, make("nav", {}, ...tabs.map(({ tab }) => tab)), ...tabs.map(({ panel }) => panel));
      },
    };
    if (!Object.hasOwn(catalogue, kind)) throw new Error(`${id} is a ${kind}; the components are ${Object.keys(catalogue).join(", ")}`);
    const made = catalogue[kind]();
    made.classList.add(kind);
    made.style.flexGrow = String(found.weight ?? "");
    return made;
  }

  document.body.replaceChildren(...surfaces.map(({ id, root = "", colour = "", components, changes }) => {
    for (const { path, value } of changes) {
      const keys = keysOf(path, [id]);
      set(keys, keys.length > 1 ? Object.assign(get(keys) ?? {}, value) : value);
    }
    const made = build(new Map(components.map((each) => [each.id, each])), root, [id], []);
    made.style.setProperty("--accent", colour);
    return made;
  }));
}
