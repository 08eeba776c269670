/** When the control that has the keyboard's focus is removed, gives the focus to the nearest region around it. */
export function keepFocusNearby(): void {
  let trail: HTMLElement[] = []
  addEventListener('focusin', (event) => {
    trail = event.composedPath().filter((target) => target instanceof HTMLElement)
  })
  new MutationObserver(() => {
    if (document.activeElement !== document.body || trail[0]?.isConnected !== false) return
    const region = trail.find((element) => element.isConnected && element.hasAttribute('tabindex'))
    trail = []
    ;(region ?? document.querySelector('main'))?.focus({ preventScroll: true })
  }).observe(document.body, { childList: true, subtree: true })
}
