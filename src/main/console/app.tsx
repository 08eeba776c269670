import { render, type VNode } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import { key, setKey } from './api'
import { useCell } from './cell'
import type { Whoami } from './documents'
import { visible } from './format'
import { useEvents, useGetOnce } from './live'
import { BuildPage } from './pages/build'
import { HostsPage } from './pages/hosts'
import { KeysPage } from './pages/keys'
import { SandboxPage } from './pages/sandbox'
import { SandboxesPage } from './pages/sandboxes'
import { SecretsPage } from './pages/secrets'
import { SignIn } from './pages/signin'
import { TemplatesPage } from './pages/templates'
import { Dialogs } from './parts/dialog'
import { Notices } from './parts/action'
import { Approvals } from './parts/approvals'
import { Empty, Heading, LinkState } from './parts/states'
import { place, type Place } from './place'
import './style.css'

const SECTIONS = ['Sandboxes', 'Templates', 'Secrets', 'Keys', 'Hosts']
const STORED_THEME = 'firepit.theme'

function page({ parts: [section = 'sandboxes', id, tab], query }: Place): VNode {
  switch (section) {
    case 'sandboxes':
      return id ? <SandboxPage key={id} id={id} tab={tab ?? 'overview'} /> : <SandboxesPage query={query} />
    case 'templates':
      return id ? <BuildPage key={id} id={id} /> : <TemplatesPage />
    case 'secrets':
      return <SecretsPage />
    case 'keys':
      return <KeysPage />
    case 'hosts':
      return <HostsPage />
    default:
      return (
        <>
          <Heading title="Not found" />
          <Empty>The console has no such page.</Empty>
        </>
      )
  }
}

function ThemeChoice(): VNode {
  const [theme, setTheme] = useState(localStorage.getItem(STORED_THEME) ?? 'system')
  useEffect(() => {
    localStorage.setItem(STORED_THEME, theme)
    document.documentElement.dataset.theme = theme
  }, [theme])
  return (
    <select aria-label="Theme" value={theme} onChange={(event) => setTheme(event.currentTarget.value)}>
      <option value="system">System theme</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  )
}

function Console(): VNode {
  const here = useCell(place)
  const link = useEvents()
  const me = useGetOnce<Whoami>('/whoami').data
  const main = useRef<HTMLElement>(null)
  const [section = 'sandboxes', id] = here.parts
  useEffect(() => main.current?.focus({ preventScroll: true }), [section, id])
  return (
    <>
      <header class="top">
        <a class="brand" href="#/sandboxes">
          <img src="/console/icon.svg" alt="" width="24" height="24" />
          Firepit
        </a>
        <nav aria-label="Sections" class="tabs">
          {SECTIONS.map((name) => (
            <a key={name} href={`#/${name.toLowerCase()}`} aria-current={name.toLowerCase() === section && 'page'}>
              {name}
            </a>
          ))}
        </nav>
        <LinkState link={link} />
        {me && <span class="quiet">{visible(`${me.tenant.name} · ${me.key.scope}`)}</span>}
        <ThemeChoice />
        <button onClick={() => setKey(null)}>Sign out</button>
      </header>
      <main ref={main} tabIndex={-1}>
        {page(here)}
      </main>
      <Approvals />
      <Dialogs />
      <Notices />
    </>
  )
}

function App(): VNode {
  return useCell(key) === null ? <SignIn /> : <Console />
}

document.documentElement.dataset.theme = localStorage.getItem(STORED_THEME) ?? 'system'
render(<App />, document.body.appendChild(document.createElement('div')))
