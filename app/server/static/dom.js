// Make elements. Strings become text nodes, so no one's text is ever parsed as HTML.
const ADDRESS = /(https?:\/\/[\w\-.~:/?#@!$&*+,;=%()[\]]+)/i;

export const $ = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

// `data` tells the page's click handler what to do.
export function button(className, label, data) {
  const node = element("button", className, label);
  Object.assign(node.dataset, data);
  return node;
}

// The text in pieces, with each http(s) address as a link.
export function linked(text) {
  return text.split(ADDRESS).flatMap((piece, at) => {
    const address = at % 2 ? withoutPunctuation(piece) : "";
    if (!/\/\/./.test(address)) return [piece];
    const link = element("a", "", address);
    Object.assign(link, { href: address, target: "_blank", rel: "noopener noreferrer" });
    return [link, piece.slice(address.length)];
  });
}

// What ends a sentence, or closes a bracket that the address did not open, is no part of it.
function withoutPunctuation(address) {
  const opener = { ")": "(", "]": "[" }[address.at(-1)];
  const count = (character) => address.split(character).length;
  const isStray = opener ? count(address.at(-1)) > count(opener) : /[.,;:!?*([]$/.test(address);
  return isStray ? withoutPunctuation(address.slice(0, -1)) : address;
}

// Give the parent a child for each [key, build]. A child whose key is unchanged stays as it is,
// and so keeps its focus, selection and open folds, and is not read aloud again.
export function fill(parent, parts) {
  parts.forEach(([key, build], at) => {
    const old = parent.children[at];
    if (old?.drawnFrom === JSON.stringify(key)) return;
    const node = Object.assign(build(), { drawnFrom: JSON.stringify(key) });
    if (old) old.replaceWith(node);
    else parent.append(node);
  });
  while (parent.children.length > parts.length) parent.lastElementChild.remove();
}
