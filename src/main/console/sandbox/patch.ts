// Reads the server's patch into rows for two columns.

export interface Line {
  number: number
  text: string
  changed: boolean
  /** It is the file's last, and has no line feed. */
  unended?: boolean
}

/** A row with neither side stands for unchanged lines that are left out. */
export interface Row {
  before?: Line
  after?: Line
}

export interface FilePatch {
  path: string
  change: 'added' | 'changed' | 'removed'
  notes: string[]
  rows: Row[]
}

const START = 'diff --git '
const MODES: Record<string, string> = { '100755': 'executable', '120000': 'a symbolic link' }

/** The header has the name twice. Bytes that aren't plain ASCII are in octal, inside quotes. */
function pathOf(header: string): string {
  const name = header.slice((START.length + header.length + 1) / 2).replace(/^"(.*)"$/, '$1')
  const bytes = Array.from(name.slice(2).matchAll(/\\([0-7]{3})|./g), ([character, octal]) =>
    octal ? parseInt(octal, 8) : character.charCodeAt(0),
  )
  return new TextDecoder().decode(Uint8Array.from(bytes))
}

function noteOf(line: string): string[] {
  const [, kind, mode = ''] =
    /^(new|new file|deleted file) mode (\d+)$/.exec(line) ?? /^(index) \S+ (120000)$/.exec(line) ?? []
  if (kind === 'new') return [mode === '100755' ? 'now executable' : 'no longer executable']
  if (line === 'GIT binary patch') return ['binary, or too long to show']
  return MODES[mode] ? [MODES[mode]] : []
}

function rowsOf(hunks: string[]): Row[] {
  const rows: Row[] = []
  // An added line goes beside the first removed one that has none yet.
  let [before, after, unpaired] = [0, 0, 0]
  let latest: Line[] = []
  for (const line of hunks) {
    const [sign, text] = [line[0], line.slice(1)]
    if (sign === '@') {
      const starts = /^@@ -(\d+)\S* \+(\d+)/.exec(line)
      before = Number(starts?.[1])
      after = Number(starts?.[2])
      if (before > 1) rows.push({})
      unpaired = rows.length
    } else if (sign === '\\') {
      for (const one of latest) one.unended = true
    } else if (sign === '-') {
      latest = [{ number: before++, text, changed: true }]
      rows.push({ before: latest[0] })
    } else if (sign === '+') {
      latest = [{ number: after++, text, changed: true }]
      rows[unpaired] = { ...rows[unpaired], after: latest[0] }
      unpaired++
    } else if (sign === ' ') {
      latest = [before++, after++].map((number) => ({ number, text, changed: false }))
      unpaired = rows.push({ before: latest[0], after: latest[1] })
    }
  }
  return rows
}

/** Every line of a file's content starts with a sign, so none can pose as a header. */
export function parsePatch(patch: string): FilePatch[] {
  return `\n${patch}`
    .split(`\n${START}`)
    .slice(1)
    .map((part) => {
      const [names = '', ...lines] = part.split('\n')
      const firstHunk = lines.findIndex((line) => line.startsWith('@@ '))
      const header = firstHunk < 0 ? lines.slice(0, 4) : lines.slice(0, firstHunk)
      const has = (start: string) => header.some((line) => line.startsWith(start))
      return {
        path: pathOf(START + names),
        change: has('new file') ? 'added' : has('deleted file') ? 'removed' : 'changed',
        notes: header.flatMap(noteOf),
        rows: firstHunk < 0 ? [] : rowsOf(lines.slice(firstHunk)),
      }
    })
}
