// A path in a guest. One that isn't UTF-8 is escaped: each stray byte, and each %, is written as %XX.
import { route } from '../api'
import type { FileEntry } from '../documents'

export interface GuestPath {
  text: string
  escaped: boolean
}

export function pathOf({ path, escapedPath }: FileEntry): GuestPath {
  return { text: escapedPath ?? path, escaped: escapedPath !== undefined }
}

/** Unlike the name, it tells two files apart that differ only in stray bytes. */
export function exactName(file: FileEntry): string {
  return file.name.includes('\ufffd') ? (file.escapedPath?.split('/').at(-1) ?? file.name) : file.name
}

export function inside({ text, escaped }: GuestPath, name: string): GuestPath {
  return { text: `${text}/${escaped ? name.replaceAll('%', '%25') : name}`, escaped }
}

/** The query that names it, both to the API and in the console's own address. */
export function queryOf({ text, escaped }: GuestPath): string {
  return route`?path=${text}` + (escaped ? '&escaped=true' : '')
}

/** The owner is the route of a sandbox or of a volume. */
export function fileRoute(owner: string, path: GuestPath, operation = ''): string {
  return `${owner}/files` + operation + queryOf(path)
}
