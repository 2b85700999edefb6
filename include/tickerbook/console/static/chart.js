// Reads a chart's values out: the one nearest to the pointer or a finger, or the next with the arrow keys.
document.addEventListener("DOMContentLoaded", () => {
  for (const chart of document.querySelectorAll("[data-readings]")) {
    const readings = JSON.parse(chart.dataset.readings);
    const output = chart.closest("figure").querySelector("output");
    const cursor = chart.querySelector(".cursor");
    const [line, dot] = cursor.children;
    let current = readings.length - 1;

    const show = (index) => {
      current = Math.min(Math.max(index, 0), readings.length - 1);
      const { x, y, text } = readings[current];
      output.textContent = text;
      cursor.setAttribute("visibility", "visible");
      line.setAttribute("x1", `${x}%`);
      line.setAttribute("x2", `${x}%`);
      dot.setAttribute("cx", `${x}%`);
      dot.setAttribute("cy", `${y ?? 0}%`);
      dot.setAttribute("visibility", y === null ? "hidden" : "visible");
    };

    const follow = (event) => {
      // The chart's own box takes in its labels, so the plot is measured from its corner and its inner size.
      const corner = chart.getScreenCTM();
      const x = (100 * (event.clientX - corner.e)) / chart.clientWidth;
      const y = (100 * (event.clientY - corner.f)) / chart.clientHeight;
      // Height only decides between points at one place, such as the same tenor of two curves.
      const distance = (reading) => Math.abs(reading.x - x) + Math.abs((reading.y ?? y) - y) / 1e6;
      show(readings.reduce((best, reading, index) => (distance(reading) < distance(readings[best]) ? index : best), 0));
    };

    chart.addEventListener("pointermove", follow);
    chart.addEventListener("pointerdown", follow);
    chart.addEventListener("keydown", (event) => {
      const index = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: readings.length - 1 }[event.key];
      if (index !== undefined) {
        event.preventDefault();
        show(index);
      }
    });
  }
});
