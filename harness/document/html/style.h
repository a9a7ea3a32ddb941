// The page's style sheet. The series' colours follow Okabe and Ito's, for colour-blind readers.
#pragma once

#include <string_view>

namespace gpubench::doc {

inline constexpr std::string_view kStyle = R"css(
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1b2028; --faint: #59626f;
  --rule: #dde1e7; --band: #e9edf3; --good: #17703a; --doubtful: #8a5a00; --bad: #bf2331;
  --heat: 0 130 205; --s0: #0072b2; --s1: #d55e00; --s2: #008a64; --s3: #b5568c; --s4: #a87400;
  --s5: #4c5561 }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #11151b; --card: #1a2029; --ink: #e5e9ef; --faint: #9da8b6; --rule: #303946;
    --band: #28313e; --good: #5fd08a; --doubtful: #e8b84e; --bad: #ff8189; --heat: 30 145 225;
    --s0: #56b4e9; --s1: #ff9552; --s2: #3fcca0; --s3: #e79cc6; --s4: #e6d653; --s5: #b9c2ce }
}
* { box-sizing: border-box; print-color-adjust: exact; -webkit-print-color-adjust: exact }
body { max-width: 72rem; margin: 0 auto; padding: 1.25rem 1.25rem 4rem; background: var(--page);
  color: var(--ink); font: 15px/1.5 system-ui, "Segoe UI", Roboto, "Liberation Sans", sans-serif;
  overflow-wrap: anywhere; font-variant-numeric: tabular-nums }
p, ul { margin: 0 }
h1 { margin: .1rem 0; font-size: 1.9rem; line-height: 1.25; color: var(--tone) }
h2 { margin: 2.2rem 0 .5rem; font-size: 1.3rem }
h3, h4 { margin: 1.2rem 0 0; font-size: 1rem } h3 { font-size: 1.1rem }
.good { color: var(--good) } .doubtful { color: var(--doubtful) }
.bad { color: var(--bad); font-weight: 600 } .strong { font-weight: 600 }
.faint, .guide, .aside, .cap, dt, th, figcaption span { color: var(--faint) }
.guide { margin-bottom: .8rem; font-size: .9rem }
.aside, .cap { margin: .25rem 0; font-size: .85rem } .cap { font-style: italic }

header, figure, .cards li, section .scroll { background: var(--card);
  border: 1px solid var(--rule); border-radius: 8px }
header { padding: 1.1rem 1.4rem; border-left: 6px solid var(--tone, var(--rule)) }
.is-good { --tone: var(--good) } .is-doubtful { --tone: var(--doubtful) } .is-bad { --tone: var(--bad) }
.detail { font-size: 1.08rem }
.tallies, .legend, nav { display: flex; flex-wrap: wrap; gap: .2rem 1.4rem; padding: 0; list-style: none }
.tallies { margin-top: .6rem } .tallies b { font-size: 1.35rem }
.plain { color: var(--faint); font-size: .85rem }
.bullets { margin-top: .6rem; padding-left: 1.1rem; color: var(--faint); font-size: .9rem }
nav { margin: 1rem .2rem 0 } a { color: var(--s0) }
.cards, .plain { padding: 0; list-style: none }
.cards li { margin-bottom: .5rem; padding: .6rem .9rem }
.badge { padding: .05rem .5rem; border: 1px solid; border-radius: 1rem; color: var(--bad);
  font-size: .8rem; font-weight: 600; white-space: nowrap }
pre { margin: .4rem 0 0; padding: .4rem .6rem; border-radius: 5px; background: var(--band);
  font-size: .82rem; white-space: pre-wrap; user-select: all }
summary { margin: .5rem 0; color: var(--s0); cursor: pointer }
dl { display: grid; grid-template-columns: 7.5rem 1fr; gap: .15rem .6rem; margin: 0; font-size: .9rem }
dd { margin: 0 } section > dl, section > p:not(.guide) { margin-top: .6rem }

.scroll { margin-top: .6rem; overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-size: .87rem }
th, td { padding: .3rem .7rem; text-align: left; vertical-align: top; white-space: nowrap }
th { font-weight: 500 } tbody td { border-top: 1px solid var(--rule) }
td.long { min-width: 15rem; white-space: normal } .number { text-align: right }
section figure .scroll { border: 0; border-radius: 0 }
.matrix { border-collapse: separate; border-spacing: 2px; font-size: .8rem; line-height: 1.15 }
.matrix th, .matrix td { padding: .35rem .1rem; border: 0; border-radius: 4px; text-align: center;
  vertical-align: middle }
.matrix .corner { width: 3rem; white-space: normal; overflow-wrap: normal }
.heat { background: rgb(var(--heat) / calc(.04 + .6 * var(--share))); font-weight: 600 }
.heat small { display: block; font-weight: 400 }

.figures { display: grid; gap: .9rem; grid-template-columns: repeat(auto-fit, minmax(min(100%, 27rem), 1fr)) }
#samples .figures, #trends .figures { grid-template-columns: repeat(auto-fill, minmax(min(100%, 20rem), 1fr)) }
figure { min-width: 0; margin: 0; padding: .8rem 1rem; container-type: inline-size }
figcaption { margin-bottom: .4rem; line-height: 1.35 } figcaption span { display: block; font-size: .85rem }
svg { overflow: visible } text { fill: var(--faint); font-size: 11.5px; font-weight: 400 }
text.x { text-anchor: middle } text.y { text-anchor: end }
.plot { padding: .7rem 1.3rem 1.4rem 4.1rem } .plot > svg { display: block; width: 100%; height: 14rem }
#samples .plot > svg, #trends .plot > svg { height: 8.5rem }
.x-title, .y-title { color: var(--faint); font-size: .8rem }
.x-title { padding-left: 2.8rem; text-align: center }
.legend { margin-top: .4rem; font-size: .85rem } .legend li { display: flex; gap: .4rem; align-items: center }
.legend svg { flex: none }
.s0 { color: var(--s0) } .s1 { color: var(--s1); --dash: 7 3 } .s2 { color: var(--s2); --dash: 2 3 }
.s3 { color: var(--s3); --dash: 9 3 2 3 } .s4 { color: var(--s4); --dash: 4 4 }
.s5 { color: var(--s5); --dash: 12 4 }
.grid { stroke: var(--rule) } .reference { stroke: var(--faint) } .band { fill: var(--band) }
.curve { stroke: currentColor; stroke-width: 1.8; stroke-dasharray: var(--dash, none) }
.interval { stroke: currentColor; stroke-width: 1.3 } .marker { fill: currentColor }
line.level { stroke: var(--ink); stroke-dasharray: 5 4 }
text.level { fill: var(--ink); stroke: var(--card); stroke-width: 3; paint-order: stroke }
.box { fill: var(--s0); opacity: .16 } .median { stroke: var(--ink); stroke-width: 1.6 }
.sample { fill: var(--s0); opacity: .75 } .throttled { fill: none; stroke: var(--bad); opacity: 1 }
.bar { fill: rgb(var(--heat) / .6) } .hollow { fill: none; stroke: var(--s0); stroke-dasharray: 4 2 }
.row { display: grid; grid-template-columns: minmax(0, 5fr) minmax(0, 6fr) 10rem; column-gap: 1.2rem;
  align-items: center; font-size: .85rem; line-height: 1.25; break-inside: avoid }
.label { padding: .1rem 0 } .row > svg { width: 100%; height: 1.7rem }
.group { margin-top: .5rem; color: var(--faint); font-size: .8rem }
#speedups .row { grid-template-columns: 5.8rem minmax(0, 1fr) 7.4rem; column-gap: .6rem }
@container (max-width: 44rem) {
  #comparison .row { grid-template-columns: minmax(0, 1fr) 6rem; column-gap: .9rem }
  #comparison .label { grid-column: 1 / -1; margin-top: .4rem }
  #comparison .row > svg { width: calc(100% - .6rem); margin-left: .6rem }
}
@media (max-width: 30rem) {
  body { padding: .6rem .6rem 2rem } header, figure { padding: .7rem .8rem } h1 { font-size: 1.5rem }
}
@media print {
  :root { --page: #fff; font-size: 12px } body { max-width: none; padding: 0; font-size: 1rem }
  nav { display: none } figure, li, tr, .guide { break-inside: avoid } h2, h3, h4, .guide, h4 + p { break-after: avoid }
  #comparison figure { break-inside: auto } text { font-size: 9px }
  .scroll { overflow: visible } td, th { padding: .2rem .4rem; white-space: normal; overflow-wrap: normal }
  td.number { white-space: nowrap } td.long { min-width: 8rem; overflow-wrap: anywhere }
  :is(#comparison, #results) details::details-content { content-visibility: visible }
}
)css";

}  // namespace gpubench::doc
