import { render, type VNode } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import { explain, key, setKey, tenant } from './api'
import { useCell } from './cell'
import { keepFocusNearby } from './focus'
import { visible } from './format'
import { useEvents } from './live'
import { BuildPage } from './pages/build'
import { CheckpointsPage } from './pages/checkpoints'
import { HostsPage } from './pages/hosts'
import { KeysPage } from './pages/keys'
import { SandboxPage } from './pages/sandbox'
import { SandboxesPage } from './pages/sandboxes'
import { SecretsPage } from './pages/secrets'
import { SignIn } from './pages/signin'
import { TemplatesPage } from './pages/templates'
import { UsagePage } from './pages/usage'
import { VolumePage, VolumesPage } from './pages/volumes'
import { WebhookPage, WebhooksPage } from './pages/webhooks'
import { Dialogs } from './parts/dialog'
import { Approvals } from './parts/approvals'
import { Notice } from './parts/notices'
import { Empty, Heading, LinkState, Loaded } from './parts/states'
import { TenantSwitch } from './parts/tenants'
import { Uploads } from './parts/uploads'
import { place, type Place } from './place'
import { identify, may, whoami, type Right } from './whoami'
import './style.css'

const SECTIONS = ['Sandboxes', 'Checkpoints', 'Templates', 'Volumes', 'Secrets', 'Webhooks', 'Keys', 'Usage', 'Hosts']
/** The sections that not every key may see. */
const RIGHTS: Record<string, Right> = { Keys: 'admin', Hosts: 'host' }
const STORED_THEME = 'firepit.theme'

function page({ parts: [section = 'sandboxes', id, tab], query }: Place): VNode {
  switch (section) {
    case 'sandboxes':
      return id ? <SandboxPage key={id} id={id} tab={tab ?? 'overview'} /> : <SandboxesPage query={query} />
    case 'checkpoints':
      return <CheckpointsPage />
    case 'templates':
      return id ? <BuildPage key={id} id={id} /> : <TemplatesPage />
    case 'volumes':
      return id ? <VolumePage key={id} name={id} /> : <VolumesPage />
    case 'secrets':
      return <SecretsPage />
    case 'webhooks':
      return id ? <WebhookPage key={id} id={id} /> : <WebhooksPage />
    case 'keys':
      return <KeysPage />
    case 'usage':
      return <UsagePage />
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
  const me = useCell(whoami) ?? undefined
  const actingFor = useCell(tenant)
  const [error, setError] = useState<string>()
  useEffect(() => void (me ?? identify().catch((thrown) => setError(explain(thrown)))), [link.state])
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
          {SECTIONS.filter((name) => may(RIGHTS[name] ?? 'read')).map((name) => (
            <a key={name} href={`#/${name.toLowerCase()}`} aria-current={name.toLowerCase() === section && 'page'}>
              {name}
            </a>
          ))}
        </nav>
        <LinkState link={link} />
        {me &&
          (may('operator') ? (
            <TenantSwitch own={me.tenant.name} />
          ) : (
            <span class="quiet">{visible(`${me.tenant.name} · ${me.key.scope}`)}</span>
          ))}
        <ThemeChoice />
        <button onClick={() => setKey(null)}>Sign out</button>
      </header>
      <main ref={main} tabIndex={-1}>
        <Loaded key={actingFor} load={me ? { data: me } : { error }}>
          {() => page(here)}
        </Loaded>
      </main>
      <Approvals key={`approvals of ${actingFor}`} />
      <Dialogs />
      <div class="corner">
        <Uploads />
        <Notice />
      </div>
    </>
  )
}

function App(): VNode {
  return useCell(key) === null ? <SignIn /> : <Console />
}

document.documentElement.dataset.theme = localStorage.getItem(STORED_THEME) ?? 'system'
keepFocusNearby()
render(<App />, document.body.appendChild(document.createElement('div')))
