// Runs in each frame, in a world of its own that the page's scripts cannot reach.
// It describes the page, keeps refs, and says where and when an element can take input.
(() => {
  if (Object.hasOwn(globalThis, "chela")) return;

  /** @typedef {{x: number, y: number}} Point */
  /** @typedef {{text: string, ref?: string, frame?: boolean, plain?: boolean, children?: Line[]}} Line */
  /** @typedef {{ref?: string, selector?: string}} Target */

  /** @type {WeakMap<Element, string>} */
  const refOf = new WeakMap();
  /** @type {Map<string, WeakRef<Element>>} */
  const elementOf = new Map();
  /** @type {WeakMap<Element, ShadowRoot>} */
  const closedRoots = new WeakMap();
  let nextRef = 0;
  let showUrls = false;
  /** What the last snapshot showed, without its roles and marks: the running text, then controls' names and values. */
  let [shownText, shownNames] = ["", ""];
  /** @type {WeakRef<Element>[]} Elements that may hide a closed shadow root, which only the protocol can open. */
  let suspects = [];
  /** @type {WeakSet<Element>} */
  const suspected = new WeakSet();

  /** @param {string} list */
  const words = (list) => new Set(list.split(" "));
  const skipped = words("script style noscript template head datalist");
  const controls = words(
    "button link checkbox radio switch textbox searchbox combobox listbox option slider spinbutton tab menuitem menuitemcheckbox menuitemradio treeitem",
  );
  const groups = words(
    "navigation main banner contentinfo complementary search form dialog alertdialog alert status table grid treegrid row listitem article group menu menubar tablist tabpanel tree radiogroup toolbar region",
  );
  /** @type {Record<string, string>} */
  const tagRoles = {
    button: "button", summary: "button", select: "combobox", textarea: "textbox", img: "img", nav: "navigation", main: "main",
    aside: "complementary", form: "form", dialog: "dialog", table: "table", tr: "row", li: "listitem", article: "article",
    fieldset: "group", h1: "heading", h2: "heading", h3: "heading", h4: "heading", h5: "heading", h6: "heading",
    iframe: "iframe", frame: "iframe", canvas: "canvas", video: "video", audio: "audio",
  };
  /** @type {Record<string, string>} */
  const inputRoles = {
    button: "button", submit: "button", reset: "button", image: "button", file: "file", checkbox: "checkbox", radio: "radio",
    range: "slider", number: "spinbutton", search: "searchbox",
  };

  /** @param {string | null | undefined} text */
  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim();
  /** @param {string} text @param {number} limit */
  const quoted = (text, limit = 200) => JSON.stringify(text.length > limit ? text.slice(0, limit).toWellFormed() + "…" : text);
  /** @param {Element} element */
  const rootOf = (element) => element.shadowRoot ?? closedRoots.get(element);

  /** The children as they are drawn, through shadow roots and slots. @param {Element} element @returns {Iterable<Node>} */
  function childrenOf(element) {
    if (element instanceof HTMLSlotElement && element.assignedNodes().length) return element.assignedNodes();
    if (element instanceof HTMLDetailsElement && !element.open) return element.querySelectorAll(":scope > summary");
    return (rootOf(element) ?? element).childNodes;
  }

  /** @param {Element} element */
  function roleOf(element) {
    const declared = element.getAttribute("role")?.split(" ")[0];
    if (declared && (controls.has(declared) || groups.has(declared) || declared === "heading")) return declared;
    if (element instanceof HTMLInputElement) return inputRoles[element.type] ?? "textbox";
    if (element.localName === "a" || element.localName === "area") return element.hasAttribute("href") ? "link" : "";
    if (element instanceof HTMLElement && element.isContentEditable && !element.parentElement?.isContentEditable) return "textbox";
    return Object.hasOwn(tagRoles, element.localName) ? tagRoles[element.localName] : "";
  }

  /** The name that an element is given from outside its content. @param {Element} element */
  function labelOf(element) {
    const root = /** @type {Document} */ (element.getRootNode());
    const labelledBy = element.getAttribute("aria-labelledby")?.split(" ").map((id) => root.getElementById(id)?.textContent);
    const labels = [...(/** @type {HTMLInputElement} */ (element).labels ?? [])].map((label) =>
      [...label.childNodes].map((node) => (node.contains(element) ? "" : node.textContent)).join(""));
    const isButton = element instanceof HTMLInputElement && inputRoles[element.type] === "button";
    return tidy(labelledBy?.join(" ")) || tidy(element.getAttribute("aria-label")) || tidy(labels.join(" ")) ||
      tidy(element.getAttribute("alt")) || (isButton ? tidy(element.value || element.type) : "");
  }

  /** @param {Element} element */
  function ref(element) {
    let name = refOf.get(element);
    if (!name) {
      name = `e${nextRef++}`;
      refOf.set(element, name);
      elementOf.set(name, new WeakRef(element));
    }
    return name;
  }

  /** @param {Element} element */
  const isDisabled = (element) => element.matches(":disabled") || !!element.closest("[aria-disabled=true]");

  /** The checkbox or radio button that a label is drawn in place of. @param {Element} element */
  function hiddenBoxOf(element) {
    const box = element instanceof HTMLLabelElement ? element.control : null;
    return box instanceof HTMLInputElement && /^(checkbox|radio)$/.test(box.type) && !box.checkVisibility({ visibilityProperty: true }) ? box : undefined;
  }

  /** @param {Element} element */
  function stateOf(element) {
    let state = isDisabled(element) ? " [disabled]" : "";
    for (const name of ["checked", "expanded", "selected", "pressed", "invalid"]) {
      if (element.getAttribute(`aria-${name}`) === "true") state += ` [${name}]`;
    }
    if (element.hasAttribute("aria-valuenow")) state += `: ${quoted(element.getAttribute("aria-valuetext") ?? element.getAttribute("aria-valuenow") ?? "")}`;
    if (hiddenBoxOf(element)?.checked) state += " [checked]";
    if (element instanceof HTMLSelectElement) {
      const others = [...element.options].filter((option) => !option.selected && !isDisabled(option)).map((option) => tidy(option.label));
      const more = others.length > 20 ? `, ${others.length - 20} more` : "";
      return `${state}: ${[...element.selectedOptions].map((option) => quoted(tidy(option.label)))} (or ${others.slice(0, 20).join(", ")}${more})`;
    }
    if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) {
      if (element.type === "checkbox" || element.type === "radio") return state + (element.matches(":checked") ? " [checked]" : "");
      if (!element.value || inputRoles[element.type] === "button") return state;
      return `${state}: ${element.type === "password" ? "(filled)" : quoted(element.value, 500)}`;
    }
    if (showUrls && element instanceof HTMLAnchorElement) return `${state} ${element.href}`;
    return state;
  }

  /** A custom element, or an empty box that has a height all the same. @param {Element} element */
  function suspect(element) {
    const odd = element.localName.includes("-") ? element.matches(":defined") : element.localName === "div" && !element.firstChild && !element.className && element.clientHeight > 0;
    if (odd && !rootOf(element) && !suspected.has(element)) {
      suspected.add(element);
      suspects.push(new WeakRef(element));
    }
  }

  /** Collects lines, joining the text that flows between blocks. */
  class Flow {
    /** @type {Line[]} */
    lines = [];
    text = "";

    flush() {
      const text = tidy(this.text).replace(/^(\| ?)+|( ?\|)+$/g, "");
      if (/[^\s,.;:|·•/()]/.test(text)) this.lines.push({ text, plain: true });
      this.text = "";
    }

    /** @param {Line[]} lines */
    add(lines) {
      this.flush();
      for (const line of lines) this.lines.push(line);
    }
  }

  /** @param {Element} element @param {Flow} flow @param {boolean} inControl @param {CSSStyleDeclaration} style */
  function visitChildren(element, flow, inControl, style) {
    const shown = style.visibility === "visible";
    for (const child of childrenOf(element)) {
      if (child instanceof Element) visit(child, flow, inControl, style);
      else if (shown && child instanceof Text) {
        shownText += child.data;
        const keepsLines = child.data.includes("\n") && style.whiteSpace.startsWith("pre");
        for (const [i, text] of (keepsLines ? child.data.split("\n") : [child.data]).entries()) {
          if (i > 0) flow.flush();
          flow.text += text;
        }
      }
    }
  }

  /** @param {Element} element @param {boolean} inControl @param {CSSStyleDeclaration} style */
  function linesIn(element, inControl, style) {
    const inner = new Flow();
    if (!element.matches("select,textarea,iframe,img")) visitChildren(element, inner, inControl, style);
    inner.flush();
    return inner.lines;
  }

  /** @param {Element} element @param {Flow} flow @param {boolean} inControl @param {CSSStyleDeclaration} [outer] */
  function visit(element, flow, inControl, outer) {
    if (skipped.has(element.localName)) return;
    const style = getComputedStyle(element);
    const display = style.display;
    if (display === "none" || element.hasAttribute("inert")) return;
    suspect(element);
    let role = style.visibility === "visible" ? hiddenBoxOf(element)?.type ?? roleOf(element) : "";
    const pointer = style.cursor === "pointer" && outer?.cursor !== "pointer" && !(element instanceof HTMLLabelElement && element.control?.checkVisibility());
    const scripted = element.getAttribute("draggable") === "true" || element.hasAttribute("ondrop") || element.getAttribute("tabindex") === "0";
    const takesInput = element.hasAttribute("onclick") || !inControl && (pointer || scripted);
    if (takesInput && !controls.has(role) && role !== "file" && role !== "iframe" && style.visibility === "visible") role = "clickable";

    if (role === "img" || element.localName === "svg" && role !== "clickable") {
      const name = labelOf(element) || tidy(element.querySelector("title")?.textContent);
      if (inControl) flow.text += ` ${name} `;
      else if (name) flow.add([{ text: `img ${quoted(name)}` }]);
    } else if (role === "heading" || groups.has(role)) {
      flow.add(describeGroup(element, role, linesIn(element, inControl, style), inControl));
    } else if (role) {
      // A list, or a pane that merely takes the focus or a drop, holds controls of its own.
      const holdsControls = role === "listbox" || role === "clickable" && !pointer;
      flow.add([describeControl(element, role, linesIn(element, !holdsControls, style))]);
    } else if (display === "table-cell") {
      // An empty first cell is marked, or the rest would seem to belong one column to the left.
      flow.text += element.previousElementSibling || element.firstElementChild || tidy(element.textContent) ? " | " : " | ·";
      visitChildren(element, flow, inControl, style);
    } else {
      const block = element.localName === "br" || !display.startsWith("inline") && display !== "contents";
      if (block) flow.flush();
      visitChildren(element, flow, inControl, style);
      if (block) flow.flush();
    }
  }

  /** @param {Element} element @param {string} role @param {Line[]} children @param {boolean} inControl @returns {Line[]} */
  function describeGroup(element, role, children, inControl) {
    const name = role === "heading" ? "" : labelOf(element);
    const speaks = role === "heading" || role.includes("dialog") || role === "alert";
    if (inControl || !children.length || children.length === 1 && !speaks) return children;
    if (role === "heading" && children.length === 1 && children[0].plain) return [{ text: `heading ${quoted(children[0].text)}` }];
    if (!name && children[0].plain && (role === "row" || role === "listitem")) return [{ text: `${role.replace("list", "")}: ${children[0].text}`, children: children.slice(1) }];
    return [{ text: name ? `${role} ${quoted(name)}` : role, children }];
  }

  /** @param {Element} element @param {string} role @param {Line[]} children @returns {Line} */
  function describeControl(element, role, children) {
    const content = children.every((line) => line.plain) ? children.map((line) => line.text).join(" ") : "";
    const label = labelOf(element);
    const editable = role === "textbox" && content;
    const short = content.length <= 200;
    const name = label || (short && !editable && content) || tidy(element.getAttribute("placeholder") || element.getAttribute("title"));
    const own = ref(element);
    shownNames += `\0${name}\0${element.matches("textarea,select,input:not([type=password])") ? /** @type {HTMLInputElement} */ (element).value : ""}`;
    const hint = !name && !children.length && role === "link" && !showUrls ? ` ${element.getAttribute("href")?.slice(0, 80)}` : "";
    const said = content && name.toLowerCase().includes(content.toLowerCase());
    return { text: `${role}${name ? " " + quoted(name) : ""} [ref=${own}]${stateOf(element)}${hint}`, ref: own, frame: role === "iframe", children: said ? [] : children };
  }

  /** @param {string} selector @param {Document | ShadowRoot} root @returns {Element[]} */
  function queryDeep(selector, root = document) {
    const found = [...root.querySelectorAll(selector)];
    for (const element of found.length ? [] : root.querySelectorAll("*")) {
      const inner = rootOf(element);
      if (inner) found.push(...queryDeep(selector, inner));
    }
    return found;
  }

  // A thrown message that starts with "wait:" may stop being true, so the caller tries again.
  /** @param {Target} target */
  function find({ ref, selector }) {
    if (ref) {
      const element = elementOf.get(ref)?.deref();
      if (!element?.isConnected) throw new Error("stale");
      return element;
    }
    const all = queryDeep(selector ?? "");
    const shown = all.length > 1 ? all.filter((element) => element.checkVisibility({ visibilityProperty: true })) : all;
    if (shown.length > 1) throw new Error(`the selector matches ${shown.length} elements; use a ref or a narrower one`);
    if (!shown.length) throw new Error("wait:nothing visible matches the selector");
    return shown[0];
  }

  /** @param {Element} element @param {Point} point */
  function checkHit(element, { x, y }) {
    let hit = document.elementFromPoint(x, y);
    for (let outer; hit && hit !== outer; ) {
      outer = hit;
      hit = rootOf(hit)?.elementFromPoint(x, y) ?? hit;
    }
    for (let /** @type {Node | null} */ node = hit; node; node = /** @type {Element} */ (node).assignedSlot ?? node.parentNode ?? /** @type {ShadowRoot} */ (node).host) {
      if (node === element || node instanceof HTMLLabelElement && node.control === element) return;
    }
    // Text that is slotted into a control counts as its host's.
    if (hit && hit === /** @type {ShadowRoot} */ (element.getRootNode()).host) return;
    throw new Error(`wait:it is covered by <${hit?.localName}> ${quoted(tidy(hit?.textContent), 60)}`);
  }

  /** @param {Element} element @returns {Point | undefined} */
  function centre(element) {
    const boxes = [element, ...(/** @type {HTMLInputElement} */ (element).labels ?? []), ...element.children].flatMap((each) => [...each.getClientRects()]);
    for (const box of boxes) {
      const [left, right, top, bottom] = [Math.max(box.left, 0), Math.min(box.right, innerWidth), Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
      if (right - left > 1 && bottom - top > 1) return { x: (left + right) / 2, y: (top + bottom) / 2 };
    }
    return undefined;
  }

  /** @param {number} ms */
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const nextFrame = () => Promise.race([new Promise(requestAnimationFrame), sleep(50)]);

  /** @param {Element} element */
  function checkUsable(element) {
    if (!element.checkVisibility({ visibilityProperty: true }) && getComputedStyle(element).display !== "contents") throw new Error("wait:it is not visible");
    if (isDisabled(element)) throw new Error("wait:it is disabled");
  }

  /** @param {Element} element */
  function announce(element) {
    for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  }

  /** @type {any} */ (globalThis).chela = {
    find,

    takeSuspects() {
      const taken = suspects.slice(0, 50).map((held) => held.deref());
      suspects = [];
      return taken;
    },

    /** @param {ShadowRoot} root */
    adopt: (root) => void closedRoots.set(root.host, root),

    /** @param {Target & {firstRef: number, lastKept: number, urls: boolean}} options */
    snapshot(options) {
      // A snapshot whose reply came too late gave out refs that nobody saw, and that other elements may have by now.
      for (const [name, held] of nextRef > options.lastKept + 1 ? elementOf : []) {
        if (Number(name.slice(1)) <= options.lastKept) continue;
        elementOf.delete(name);
        const element = held.deref();
        if (element) refOf.delete(element);
      }
      [nextRef, showUrls, shownText, shownNames] = [options.firstRef, options.urls, "", ""];
      const flow = new Flow();
      if (document.contentType === "application/pdf") flow.text = "(A PDF file. Action download with this targetUrl saves it, for read.)";
      const start = options.ref || options.selector ? find(options) : document.body ?? document.documentElement;
      if (start) visit(start, flow, false);
      flow.flush();
      /** @type {string[]} */
      const lines = [];
      /** @type {{line: number, ref?: string}[]} */
      const frames = [];
      /** @param {Line} line @param {string} indent */
      const write = (line, indent) => {
        if (line.frame) frames.push({ line: lines.length, ref: line.ref });
        lines.push(indent + (line.plain ? "" : "- ") + line.text);
        for (const child of line.children ?? []) write(child, indent + " ");
      };
      for (const line of flow.lines) write(line, "");
      return { text: lines.join("\n").toWellFormed(), frames, nextRef, suspects: suspects.length, title: document.title, url: location.href, document: performance.timeOrigin };
    },

    /** Reports whether the last snapshot showed a text, however that is spaced. @param {string} text */
    showed: (text) => (shownText + shownNames).replace(/\s/g, "").includes(text.replace(/\s/g, "")),

    /** Downloads the document itself. */
    save: () => Object.assign(document.createElementNS("http://www.w3.org/1999/xhtml", "a"), { href: location.href, download: "" }).click(),

    /** Scrolls to an element and gives the point at which it takes a click. @param {Target & {any?: boolean}} target */
    async point(target) {
      const element = find(target);
      if (!target.any) checkUsable(element);
      for (let scrolled = false; ; scrolled = true) {
        const point = centre(element);
        try {
          if (!point) throw new Error("wait:it has no size or lies outside the page");
          if (!target.any) checkHit(element, point);
          if (document.getAnimations().length) await nextFrame();
          const after = centre(element);
          if (after?.x !== point.x || after.y !== point.y) throw new Error("wait:it keeps moving");
          return point;
        } catch (problem) {
          if (scrolled) throw problem;
        }
        element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
      }
    },

    /** Turns a point inside a frame into a point in this document. @param {Target & Point} at */
    async through(at) {
      const frame = find(at);
      const inside = () => {
        const [box, style] = [frame.getBoundingClientRect(), getComputedStyle(frame)];
        const scale = box.width / /** @type {HTMLElement} */ (frame).offsetWidth;
        return {
          x: box.left + (frame.clientLeft + parseFloat(style.paddingLeft) + at.x) * scale,
          y: box.top + (frame.clientTop + parseFloat(style.paddingTop) + at.y) * scale,
        };
      };
      const { x, y } = inside();
      if (x < 0 || y < 0 || x > innerWidth || y > innerHeight) scrollBy({ left: x - innerWidth / 2, top: y - innerHeight / 2, behavior: "instant" });
      // Input reaches another process's frame by where that was last drawn.
      await nextFrame();
      await nextFrame();
      checkHit(frame, inside());
      return inside();
    },

    /** Readies a field for a value, and says what is left to do: "type", "click" or "". @param {Target & {value: string}} field */
    ready(field) {
      let element = find(field);
      if (element instanceof HTMLLabelElement && element.control) element = element.control;
      const role = roleOf(element);
      if (role === "checkbox" || role === "radio" || role === "switch") {
        const wanted = /^(true|1|on|yes|checked)$/i.test(field.value);
        if (!wanted && !/^(false|0|off|no|unchecked|)$/i.test(field.value)) throw new Error(`a ${role} takes true or false`);
        if (!wanted && role === "radio" && element.matches(":checked")) throw new Error("a radio button is cleared by choosing another");
        return wanted === element.matches(":checked,[aria-checked=true]") ? "" : "click";
      }
      if (element instanceof HTMLSelectElement) return this.select({ ...field, values: [field.value] });
      checkUsable(element);
      if (element instanceof HTMLInputElement && /^(date|time|datetime-local|month|week|color|range)$/.test(element.type)) {
        element.value = field.value;
        if (element.value !== field.value.toLowerCase() && element.value !== field.value) throw new Error(`that is no value for a field of type ${element.type}`);
        announce(element);
        return "";
      }
      if (element.matches("input[type=number]") && Number.isNaN(Number(field.value))) throw new Error("that is no value for a field of type number");
      if (!element.matches(":read-write")) throw new Error("it does not take text");
      /** @type {HTMLElement} */ (element).focus();
      if (/** @type {Document} */ (element.getRootNode()).activeElement?.contains(element) !== true) throw new Error("wait:it cannot get the focus");
      if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) element.select();
      else getSelection()?.selectAllChildren(element);
      return "type";
    },

    /** @param {Target} target */
    focus: (target) => /** @type {HTMLElement} */ (find(target)).focus(),

    /** @param {Target & {values: string[]}} choice */
    select(choice) {
      const element = find(choice);
      if (!(element instanceof HTMLSelectElement)) throw new Error("it is not a <select>; click it, then click the option");
      checkUsable(element);
      const options = [...element.options];
      const chosen = choice.values.map((value) => {
        const option = options.find((each) => each.value === value) ?? options.find((each) => tidy(each.label) === tidy(value));
        if (!option) throw new Error(`it has no option ${quoted(value)}; it has ${options.slice(0, 300).map((each) => tidy(each.label)).join(", ")}`);
        if (isDisabled(option)) throw new Error(`its option ${quoted(value)} is disabled`);
        return option;
      });
      if (chosen.length !== 1 && !element.multiple) throw new Error("it takes exactly one of values");
      for (const option of options) option.selected = chosen.includes(option);
      announce(element);
      return "";
    },

    /** Resolves once the document has been still for a moment. @param {{quiet: number, limit: number}} times */
    settle: ({ quiet, limit }) =>
      new Promise((resolve) => {
        const finish = () => resolve(observer.disconnect());
        let timer = setTimeout(finish, quiet);
        const observer = new MutationObserver(() => {
          clearTimeout(timer);
          timer = setTimeout(finish, quiet);
        });
        observer.observe(document, { subtree: true, childList: true, characterData: true, attributeFilter: ["class", "hidden", "open", "disabled"] });
        setTimeout(finish, limit);
      }),

    /** @param {Target} target */
    isHovered: (target) => find(target).matches(":hover"),

    /** @param {Target} target */
    isFileInput: (target) => find(target).matches("input[type=file]"),

    /** @param {Target} target */
    isVisible: ({ selector }) => queryDeep(selector ?? "").some((element) => element.checkVisibility({ visibilityProperty: true })),

    /** The page's markup without what is hidden, and with its shadow trees in place. @param {Target} target */
    html(target) {
      /** @param {string} text */
      const escape = (text) => text.replace(/[&<"]/g, (character) => `&#${character.charCodeAt(0)};`);
      /** @param {Node} node @returns {string} */
      const markup = (node) => {
        if (!(node instanceof Element)) return node.nodeType === Node.TEXT_NODE ? escape(node.nodeValue ?? "") : "";
        if (skipped.has(node.localName) || node.localName === "svg" || getComputedStyle(node).display === "none") return "";
        const attributes = [...node.attributes].map(({ name, value }) => ` ${name}="${escape(value)}"`).join("");
        const end = node.matches("br,hr,img,input,wbr") ? "" : `</${node.localName}>`;
        return `<${node.localName}${attributes}>${[...childrenOf(node)].map(markup).join("")}${end}`;
      };
      const start = target.ref || target.selector ? find(target) : document.body ?? document.documentElement;
      return { html: `<title>${escape(document.title)}</title>${markup(start)}`.toWellFormed(), url: document.baseURI };
    },

    /** @param {Target} target */
    size(target) {
      const { x, y, width, height } = find(target).getBoundingClientRect();
      return { x, y, width, height };
    },

    /** Draws each ref beside its element, or takes the drawings away. @param {{show: boolean}} options */
    labels({ show }) {
      document.querySelector("chela-labels")?.remove();
      const layer = document.createElement("chela-labels");
      for (const [name, held] of show ? elementOf : []) {
        const box = held.deref()?.getBoundingClientRect();
        if (!box?.width) continue;
        const label = layer.appendChild(document.createElement("span"));
        label.textContent = name;
        label.style.cssText = `position:absolute;z-index:2147483647;left:${box.left + scrollX}px;top:${box.top + scrollY}px;font:bold 11px monospace;color:#000;background:#fd0;padding:0 2px`;
      }
      if (show) document.documentElement.append(layer);
    },
  };
})();
