import type { VNode } from 'preact'
import { clock } from '../format'

const [WIDTH, HEIGHT] = [300, 90]
const SHORTEST_SPAN_MILLIS = 30_000

interface Props {
  title: string
  /** Oldest first, and at least one. */
  points: { time: number; value: number }[]
  most: number
  show: (value: number) => string
}

export function Chart({ title, points, most, show }: Props): VNode {
  const { time: end, value: now } = points.at(-1) ?? { time: 0, value: 0 }
  const start = Math.min(points[0]?.time ?? end, end - SHORTEST_SPAN_MILLIS)
  const places = points.map(({ time, value }) => [
    (WIDTH * (time - start)) / (end - start),
    HEIGHT * (1 - Math.min(1, value / (most || 1))),
  ])
  const peak = Math.max(...points.map((point) => point.value))
  return (
    <figure class="card padded chart">
      <figcaption>
        {title} <strong>{show(now)}</strong> <span class="quiet">of {show(most)}</span>
      </figcaption>
      <svg
        viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${title}: ${show(now)} now, ${show(peak)} at most`}
      >
        <path class="grid" d={[0, HEIGHT / 2, HEIGHT].map((y) => `M0,${y}H${WIDTH}`).join('')} />
        <path class="area" d={`M${places[0]?.[0]},${HEIGHT}L${places.join('L')}V${HEIGHT}Z`} />
        <path class="line" d={`M${places.join('L')}h0`} />
      </svg>
      <div class="axis quiet">
        <span>{clock(start)}</span>
        <span>{clock(end)}</span>
      </div>
    </figure>
  )
}
