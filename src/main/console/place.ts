// The page that is shown, which the address holds after its #.
import { Cell } from './cell'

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
