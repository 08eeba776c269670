import { useLayoutEffect, useState } from 'preact/hooks'

/** A value that any code may set, and that components follow. */
export class Cell<T> {
  private readonly watchers = new Set<() => void>()

  constructor(private value: T) {}

  get(): T {
    return this.value
  }

  set(value: T): void {
    this.value = value
    this.watchers.forEach((watcher) => watcher())
  }

  /** Returns what ends the watch. */
  watch(watcher: () => void): () => void {
    this.watchers.add(watcher)
    return () => this.watchers.delete(watcher)
  }
}

export function useCell<T>(cell: Cell<T>): T {
  const [, redraw] = useState({})
  useLayoutEffect(() => cell.watch(() => redraw({})), [cell])
  return cell.get()
}
