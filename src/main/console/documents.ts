// What the API gives, as far as the console reads it.

export interface Page<T> {
  items: T[]
  next?: string
}

export interface Network {
  allow?: string[]
  ask?: string[]
  deny?: string[]
  profiles?: string[]
  secrets?: string[]
  headers?: string[]
}

export interface Sandbox {
  id: string
  name?: string
  state: string
  host: string
  template: string
  cpus: number
  memoryMib: number
  diskMib: number
  labels: Record<string, string>
  network: Network
  lineage: string
  checkpoint?: string
  forkedFrom?: string
  volumes?: { name: string; path: string; readOnly: boolean; subpath?: string }[]
  createdAt: string
  expiresAt?: string
  failure?: string
  notice?: string
}

export interface Process {
  pid: number
  outputBytes: number
  running: boolean
  exitCode?: number
  oomKilled?: boolean
}

export interface Reading {
  time: string
  cpuPercent: number
  memoryUsedBytes: number
  memoryTotalBytes: number
  diskUsedBytes: number
  diskTotalBytes: number
}

export interface Checkpoint {
  id: string
  sandbox: string
  parent?: string
  kind: string
  origin: string
  kept: boolean
  name?: string
  template: string
  createdAt: string
  ownBytes?: number
}

export interface Diff {
  items: { path: string; change: string; type: string; size: number }[]
  truncated: boolean
}

export interface FileEntry {
  name: string
  path: string
  /** Present if the path isn't UTF-8. */
  escapedPath?: string
  type: string
  size: number
  owner: string
  modifiedAt: string
  target?: string
}

/** A line of a log that can be followed. */
export interface Numbered {
  number: number
}

export interface SandboxEvent extends Numbered {
  sandbox: string
  kind: string
}

export interface EgressLine extends Numbered {
  time: string
  decision: string
  protocol: string
  host?: string
  address?: string
  port?: number
  method?: string
  path?: string
  status?: number
  rule?: string
  reason?: string
  detail?: string
  wouldAllow?: string
  secrets?: string[]
  receivedBytes: number
  /** What the present policy says to a request that was refused. */
  now?: { decision: string; reason?: string; wouldAllow?: string }
}

export interface Tag {
  tag: string
  build?: string
  blueprint: { cpus: number; memoryMib: number }
  pool: { min: number; max: number; warm: number }
}

export interface Template {
  name: string
  builtIn: boolean
  tags: Tag[]
}

export interface Build {
  id: string
  template: string
  state: string
  source: string
  failure?: string
  createdAt: string
}

export interface BuildLine extends Numbered {
  kind: string
  text: string
}

export interface Secret {
  name: string
  kind: string
  state: string
  failure?: string
  expiresAt?: string
  hosts: string[]
  header?: string
  basicUser?: string
  env?: string
  updatedAt: string
}

export interface Key {
  id: string
  name: string
  scope: string
  state: string
  key?: string
  ending?: string
  network?: Network
  expiresAt?: string
}

export interface Whoami {
  key: Key
  tenant: { name: string }
}

export interface Host {
  id: string
  name: string
  version: string
  state: string
  draining: boolean
  notice?: string
  sandboxes: number
  cpus: number
  memoryMib: number
  freeMemoryMib: number
  hasRoom: boolean
}

export interface HostUsage {
  totalMemoryMib: number
  availableMemoryMib: number
  usedDiskMib: number
  availableDiskMib: number
}
