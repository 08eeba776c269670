// The page that is shown, which the address holds after its #.
import { useState } from 'preact/hooks'
import { tenant } from './api'
import { Cell, useCell } from './cell'

export interface Place {
  parts: string[]
  query: URLSearchParams
}

function read(): Place {
  const [path = '', ...query] = location.hash.slice(1).split('?')
  return { parts: path.split('/').filter(Boolean), query: new URLSearchParams(query.join('?')) }
}

export const place = new Cell(read())
addEventListener('hashchange', () => place.set(read()))

export function go(path: string): void {
  location.hash = path
}

/** State that belongs to this entry of the browser's history, so that Back and a reload bring it back. */
export function useRemembered<T>(name: string, initial: T): [T, (value: T) => void] {
  const [, redraw] = useState({})
  useCell(place)
  const slot = `${tenant.get()} ${name}`
  const remembered = () => (history.state ?? {}) as Record<string, T>
  function set(value: T): void {
    history.replaceState({ ...remembered(), [slot]: value }, '')
    redraw({})
  }
  return [remembered()[slot] ?? initial, set]
}
