/**
 * xterm.js writes style elements and attributes, which the content security policy refuses. Until the returned function
 * is called, they become calls on the CSS object model.
 */
export function redirectInlineStyles(): () => void {
  const sheets: CSSStyleSheet[] = []
  const create = document.createElement.bind(document)

  function standInForStyle(): HTMLElement {
    const sheet = new CSSStyleSheet()
    sheets.push(sheet)
    document.adoptedStyleSheets.push(sheet)
    const set = (rules: string) => sheet.replaceSync(rules)
    return Object.defineProperty(create('template'), 'textContent', { set })
  }

  function createElement(tag: string): HTMLElement {
    if (tag === 'style') return standInForStyle()
    const element = create(tag)
    element.setAttribute = (name, value) => {
      if (name === 'style') element.style.cssText = value
      else Element.prototype.setAttribute.call(element, name, value)
    }
    return element
  }

  // Its option documentOverride doesn't reach the scroll bar's style.
  Object.defineProperty(document, 'createElement', { value: createElement, configurable: true })
  return () => {
    Reflect.deleteProperty(document, 'createElement')
    document.adoptedStyleSheets = document.adoptedStyleSheets.filter((sheet) => !sheets.includes(sheet))
  }
}
