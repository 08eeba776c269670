// One modal form at a time. Its failure shows inside it, so nothing that was typed is lost.
import type { ComponentChildren, VNode } from 'preact'
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks'
import { explain } from '../api'
import { Cell, useCell } from '../cell'
import { refresh } from '../live'
import { Failure } from './states'

/** What was typed into a form, as the API wants it: a field that is empty is left out. */
export class Typed {
  constructor(private readonly form: FormData) {}

  text(name: string): string | undefined {
    return String(this.form.get(name) ?? '').trim() || undefined
  }

  number(name: string): number | undefined {
    const text = this.text(name)
    return text === undefined ? undefined : Number(text)
  }

  lines(name: string): string[] {
    return (this.text(name) ?? '')
      .split('\n')
      .map((line) => line.trim())
      .filter(Boolean)
  }

  pairs(name: string): Record<string, string> {
    return Object.fromEntries(
      this.lines(name).map((line) => {
        const at = line.indexOf('=')
        if (at < 1) throw new Error(`${name}: '${line}' isn't a pair; write name=value`)
        return [line.slice(0, at).trim(), line.slice(at + 1).trim()]
      }),
    )
  }
}

interface Question {
  title: string
  body: ComponentChildren
  /** Without one, the dialog only tells. */
  verb?: string
  dangerous?: boolean
  submit?: (typed: Typed) => Promise<unknown>
}

const current = new Cell<Question | null>(null)

export function ask(question: Question): void {
  current.set(question)
}

export function confirm(verb: string, what: string, effect: string, submit: () => Promise<unknown>): void {
  ask({ title: `${verb} ${what}?`, body: <p>{effect}</p>, verb, dangerous: true, submit })
}

function Dialog({ question }: { question: Question }): VNode {
  const dialog = useRef<HTMLDialogElement>(null)
  const [busy, setBusy] = useState(false)
  const [error, setError] = useState('')
  useLayoutEffect(() => {
    const element = dialog.current
    element?.showModal()
    return () => element?.close()
  }, [])
  const close = () => current.get() === question && current.set(null)
  async function submit(form: HTMLFormElement): Promise<void> {
    setBusy(true)
    try {
      await question.submit?.(new Typed(new FormData(form)))
      close()
    } catch (thrown) {
      setError(explain(thrown))
    }
    setBusy(false)
    refresh()
  }
  return (
    <dialog ref={dialog} aria-label={question.title} onClose={close}>
      <form
        onSubmit={(event) => {
          event.preventDefault()
          if (!busy) void submit(event.currentTarget)
        }}
      >
        <h2>{question.title}</h2>
        {question.body}
        <Failure why={error} />
        <div class="actions">
          <button type="button" onClick={close}>
            {question.verb ? 'Cancel' : 'Close'}
          </button>
          {question.verb && (
            <button class={question.dangerous ? 'danger' : 'primary'} aria-disabled={busy}>
              {busy ? 'Working…' : question.verb}
            </button>
          )}
        </div>
      </form>
    </dialog>
  )
}

export function Dialogs(): VNode | null {
  const question = useCell(current)
  useLayoutEffect(() => () => current.set(null), [])
  return question && <Dialog key={question} question={question} />
}

interface FieldProps {
  label: string
  name: string
  hint?: string
  value?: string | number
  required?: boolean
  kind?: 'text' | 'number' | 'password' | 'lines'
  choices?: string[]
}

export function Field({ label, name, hint, value = '', required, kind = 'text', choices }: FieldProps): VNode {
  const id = useId()
  const shared = { id, name, required, 'aria-describedby': hint && `${id}-hint` }
  const typed = { ...shared, defaultValue: String(value), spellcheck: false, autocomplete: 'off' }
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {choices ? (
        <select {...shared}>
          {choices.map((choice) => (
            <option key={choice}>{choice}</option>
          ))}
        </select>
      ) : kind === 'lines' ? (
        <textarea {...typed} rows={3} />
      ) : (
        <input {...typed} type={kind as 'text'} />
      )}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  )
}

export function RulesField({ label, name, value = [] }: { label: string; name: string; value?: string[] }): VNode {
  const hint = 'One rule on each line, such as pypi.org, github.com:22 for SSH, or GET *.example.com/v1.'
  return <Field label={label} name={name} kind="lines" value={value.join('\n')} hint={hint} />
}
