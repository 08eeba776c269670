/* eslint no-control-regex: off */
const ESCAPES = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(\x07|\x1b\\)/g
const HIDDEN = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu

function spell(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
}

/** A name from a guest or a user. What would hide or reorder its characters is spelled out. */
export function visible(name: string): string {
  return name.replace(HIDDEN, spell)
}

/** A guest's output, without its terminal escapes. */
export function plain(text: string): string {
  return text.replace(ESCAPES, '').replace(HIDDEN, (found) => ('\t\r\n'.includes(found) ? found : spell(found)))
}

export function bytes(count: number): string {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB']
  const step = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(count, 1)) / 10))
  const value = count / 1024 ** step
  return `${Number(value.toFixed(value < 100 ? 1 : 0))} ${units[step]}`
}

export function mib(count: number): string {
  return bytes(count * 2 ** 20)
}

export function clock(time: string | number): string {
  return new Date(time).toLocaleTimeString()
}

export function relative(time: string): string {
  const seconds = (Date.parse(time) - Date.now()) / 1000
  const units = [
    ['day', 86_400],
    ['hour', 3600],
    ['minute', 60],
  ] as const
  const [unit, length] = units.find(([, length]) => Math.abs(seconds) >= length) ?? []
  if (unit) return new Intl.RelativeTimeFormat('en').format(Math.trunc(seconds / length), unit)
  return seconds > 5 ? 'within a minute' : 'just now'
}
