// Draws each <canvas data-chart> (see charts.py) with Chart.js. Shape and lightness tell series apart, not hue alone.
(() => {
  const figure = (value) => Number(value.toPrecision(3)).toLocaleString("en", { maximumFractionDigits: 8 });
  const formats = {
    rate: (value) => `${figure(value * 100)}%`,
    points: (value) => `${value > 0 ? "+" : ""}${figure(value * 100)} pts`,
    seconds: (value) => (value && value < 1 ? `${figure(value * 1000)} ms` : `${figure(value)} s`),
    usd: (value) => `$${figure(value)}`,
  };

  function colour(name, share = 100) {
    const probe = document.body.appendChild(document.createElement("i"));
    probe.style.color = `var(--${name})`;
    const [red, green, blue] = getComputedStyle(probe).color.match(/\d+/g);
    probe.remove();
    return `rgba(${red}, ${green}, ${blue}, ${share / 100})`;
  }

  const datasets = {
    intervals({ series: { change, low, high } }) {
      const tones = change.map((_, row) => colour(high[row] < 0 ? "bad" : low[row] > 0 ? "good" : "muted"));
      return [
        { type: "line", label: "change", data: change, showLine: false, pointRadius: 4.5, backgroundColor: tones, borderColor: tones },
        { label: "interval", data: low.map((value, row) => [value, high[row]]), barThickness: 3, backgroundColor: tones },
      ];
    },
    shares({ series }) {
      const fills = [colour("bad"), colour("warn", 65), colour("link", 55), colour("link", 28)];
      return Object.entries(series).map(([label, data], bin, bins) => ({ label, data, backgroundColor: fills.at(bin - bins.length), maxBarThickness: 16 }));
    },
    bars: ({ series }) => Object.entries(series).map(([label, data]) => (
      { label, data, backgroundColor: label === "baseline" ? colour("muted", 40) : colour("link"), maxBarThickness: 22, borderRadius: 2 }
    )),
    lines: ({ series, verdicts }) => Object.entries(series).map(([label, data]) => {
      const old = label === "baseline";
      const tone = colour(old ? "muted" : "link");
      const line = { label, data, borderColor: tone, backgroundColor: tone, borderWidth: 2, borderDash: old ? [5, 4] : [], pointStyle: old ? "rect" : "circle", order: +old };
      if (old || !verdicts) return line;
      const marks = { ship: ["circle", tone, 3], review: ["triangle", colour("warn"), 5], block: ["crossRot", colour("bad"), 7] };
      const each = (part) => verdicts.map((verdict) => marks[verdict][part]);
      return { ...line, pointStyle: each(0), pointBorderColor: each(1), pointBackgroundColor: each(1), pointRadius: each(2), pointBorderWidth: 2.5 };
    }),
  };

  function draw(canvas) {
    const chart = JSON.parse(canvas.dataset.chart);
    const { kind, labels, links } = chart;
    const [across, stacked] = [kind !== "lines", kind === "shares"];
    const format = formats[kind === "intervals" ? "points" : chart.unit];
    const [line, text] = [colour("line"), colour("muted")];
    const values = {
      stacked,
      beginAtZero: true,
      max: stacked ? 1 : undefined,
      suggestedMax: kind === "lines" && chart.unit === "rate" ? 1 : undefined,
      border: { display: false },
      grid: { color: ({ tick }) => (tick?.value === 0 ? text : line) },
      ticks: { callback: format, maxTicksLimit: 6, maxRotation: 0 },
    };
    const short = (_, row) => (labels[row].length > 40 ? `${labels[row].slice(0, 18)}…${labels[row].slice(-21)}` : labels[row]);
    const names = { stacked, border: { display: false }, grid: { display: false }, ticks: { callback: short, autoSkip: !across, maxRotation: 0, autoSkipPadding: 24 } };
    if (across) canvas.parentNode.style.height = `${Math.max(140, 64 + labels.length * (kind === "bars" ? 26 : 22))}px`;
    Object.assign(Chart.defaults, { color: text, animation: false });
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    Chart.getChart(canvas)?.destroy();
    new Chart(canvas, {
      type: across ? "bar" : "line",
      data: { labels, datasets: datasets[kind](chart) },
      options: {
        indexAxis: across ? "y" : "x",
        maintainAspectRatio: false,
        datasets: { line: { clip: false } },
        interaction: { mode: "index", axis: across ? "y" : "x", intersect: false },
        scales: across ? { x: values, y: names } : { x: names, y: values },
        onClick: (_, [point]) => point && links && location.assign(links[point.index]),
        plugins: {
          legend: { display: kind !== "intervals" && !links && Object.keys(chart.series).length > 1, align: "end", labels: { boxWidth: 8, boxHeight: 8, usePointStyle: true } },
          tooltip: { filter: ({ raw }) => raw !== null, callbacks: { label: ({ dataset, raw }) => `${dataset.label}: ${[raw].flat().map(format).join(" to ")}` } },
        },
      },
    });
  }

  const drawAll = () => document.querySelectorAll("canvas[data-chart]").forEach(draw);
  addEventListener("DOMContentLoaded", drawAll);
  addEventListener("themechange", drawAll);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
})();
