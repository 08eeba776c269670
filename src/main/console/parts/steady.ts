// Keeps a live list still under the pointer, so that a click lands on what the user aimed at.
import type { JSX } from 'preact'
import { useEffect, useState } from 'preact/hooks'

/** Longer than a double click. */
const SETTLE_MILLIS = 1000

interface Entry<T> {
  item: T
  key: unknown
  /** It has left the list, and only keeps its place. Give it the class `gone`. */
  gone?: boolean
}

interface Steady<T> {
  items: Entry<T>[]
  /** Whether new items are being held back. */
  waiting: boolean
  /** For the element around the list. */
  handlers: Pick<JSX.DOMAttributes<HTMLElement>, 'onPointerMove' | 'onPointerLeave' | 'onClickCapture'>
}

function within(event: Event, selector: string): boolean {
  return event.target instanceof Element && event.target.closest(selector) !== null
}

/** While the pointer rests on a button or a link, the items keep their places, but still show their latest content. */
export function useSteady<T>(list: T[], keyOf: (item: T, at: number) => unknown): Steady<T> {
  const [held, setHeld] = useState<{ entries: Entry<T>[]; clicked?: boolean }>()
  const latest = list.map((item, at) => ({ item, key: keyOf(item, at) }))
  const items = held ? inPlacesOf(held.entries, latest) : latest

  // An item that the user's own click removed goes after a moment.
  const settling = held?.clicked && items.some((entry: Entry<T>) => entry.gone)
  useEffect(() => {
    if (!settling) return
    const timer = setTimeout(() => setHeld((still) => still && { entries: latest }), SETTLE_MILLIS)
    return () => clearTimeout(timer)
  }, [settling])

  const handlers = {
    onPointerMove: (event: Event) => setHeld(within(event, 'button, a') ? (held ?? { entries: latest }) : undefined),
    onPointerLeave: () => setHeld(undefined),
    onClickCapture(event: Event): void {
      if (within(event, '.gone button')) event.stopPropagation()
      setHeld(held && !within(event, 'a') ? { ...held, clicked: true } : undefined)
    },
  }
  return { items, waiting: items.filter((entry: Entry<T>) => !entry.gone).length < latest.length, handlers }
}

function inPlacesOf<T>(held: Entry<T>[], latest: Entry<T>[]): Entry<T>[] {
  const byKey = new Map(latest.map((entry) => [entry.key, entry]))
  const heldKeys = new Set(held.map(({ key }) => key))
  const below = latest.slice(latest.findLastIndex(({ key }) => heldKeys.has(key)) + 1)
  return [...held.map((entry) => byKey.get(entry.key) ?? { ...entry, gone: true }), ...below]
}
