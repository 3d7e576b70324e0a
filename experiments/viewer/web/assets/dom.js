// Small helpers. The files of this folder are joined into one module.

const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
const plural = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

function link(address, className, ...children) {
  return address ? Object.assign(element("a", className, ...children), { href: `#${address}` }) : element("span", className, ...children);
}

function fragment(html) {
  return Object.assign(document.createElement("template"), { innerHTML: html }).content;
}
