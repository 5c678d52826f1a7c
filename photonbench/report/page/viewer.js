// Turns and zooms layers of lines and dots in parallel projection, with z up. Lengths are in mm.
"use strict";

const QUARTER = Math.PI / 2;
const ANGLES = { start: [-0.96, 0.42], x: [0, 0], y: [-QUARTER, 0], z: [-QUARTER, QUARTER] }; // azimuth, elevation
const ZOOM_LIMITS = [1e-3, 1e6];
const KEY_TURNS = { ArrowLeft: [-15, 0], ArrowRight: [15, 0], ArrowUp: [0, -15], ArrowDown: [0, 15] };
const KEY_ZOOMS = { "+": 1.25, "=": 1.25, "-": 0.8 };

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

class Camera {
  constructor(canvas, radius) {
    this.canvas = canvas;
    this.radius = radius;
    this.look("start");
  }

  look(view) {
    [this.azimuth, this.elevation] = ANGLES[view];
    if (view === "start") {
      this.zoom = 1;
      this.target = [0, 0, 0];
    }
  }

  // Pixels for each mm.
  get scale() {
    return (this.zoom * Math.min(this.canvas.clientWidth, this.canvas.clientHeight)) / (2 * this.radius);
  }

  // The directions that run to the right and downwards on the screen.
  get axes() {
    const [cos, sin] = [Math.cos(this.azimuth), Math.sin(this.azimuth)];
    const rise = Math.sin(this.elevation);
    return [[-sin, cos, 0], [cos * rise, sin * rise, -Math.cos(this.elevation)]];
  }

  turn(dx, dy) {
    this.azimuth -= dx / 150;
    this.elevation = clamp(this.elevation + dy / 150, -QUARTER, QUARTER);
  }

  move(dx, dy) {
    const [right, down] = this.axes;
    this.target = this.target.map((at, axis) => at - (dx * right[axis] + dy * down[axis]) / this.scale);
  }

  // What lies dx, dy pixels from the middle stays there.
  magnify(factor, dx = 0, dy = 0) {
    this.move(-dx, -dy);
    this.zoom = clamp(this.zoom * factor, ...ZOOM_LIMITS);
    this.move(dx, dy);
  }

  // A function from the point at an index of a flat list to its pixel.
  projection() {
    const [right, down] = this.axes.map((axis) => axis.map((part) => part * this.scale));
    const [x0, y0, z0] = this.target;
    const [left, top] = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
    return (points, at) => {
      const [x, y, z] = [points[at] - x0, points[at + 1] - y0, points[at + 2] - z0];
      return [left + x * right[0] + y * right[1], top + x * down[0] + y * down[1] + z * down[2]];
    };
  }
}

function drawLayer(pen, layer, project) {
  pen.strokeStyle = pen.fillStyle = layer.colour;
  pen.globalAlpha = layer.opacity;
  for (const line of layer.lines) {
    pen.beginPath();
    for (let at = 0; at < line.length; at += 3) pen.lineTo(...project(line, at));
    pen.stroke();
  }
  const size = clamp(150 / Math.sqrt(layer.dots.length / 3), 1.2, 4);
  for (let at = 0; at < layer.dots.length; at += 3) {
    const [x, y] = project(layer.dots, at);
    pen.fillRect(x - size / 2, y - size / 2, size, size);
  }
}

// Three axes of one round length, which give the directions and the scale.
function drawCompass(pen, camera) {
  const most = 60 / camera.scale;
  const decade = 10 ** Math.floor(Math.log10(most));
  const length = decade * ([5, 2].find((step) => step * decade <= most) ?? 1);
  const [x, y, reach] = [80, camera.canvas.clientHeight - 95, length * camera.scale];
  const [right, down] = camera.axes;
  Object.assign(pen, { globalAlpha: 1, strokeStyle: "#333", fillStyle: "#333", font: "13px sans-serif" });
  Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
  [..."xyz"].forEach((name, axis) => {
    pen.beginPath();
    pen.moveTo(x, y);
    pen.lineTo(x + reach * right[axis], y + reach * down[axis]);
    pen.stroke();
    pen.fillText(name, x + (reach + 9) * right[axis], y + (reach + 9) * down[axis]);
  });
  pen.fillText(`axes: ${length.toLocaleString("en", { maximumSignificantDigits: 1 })} mm`, x, y + 80);
}

function draw(camera, layers) {
  const { canvas } = camera;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  for (const layer of layers) drawLayer(pen, layer, camera.projection());
  drawCompass(pen, camera);
}

// Calls `redraw` after each change that the mouse, fingers or keys make.
function steer(camera, redraw) {
  const { canvas } = camera;
  const pointers = new Map();
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
  canvas.onpointermove = (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    pointers.set(event.pointerId, event);
    const other = [...pointers.values()].find((each) => each !== event);
    const gap = (from) => Math.hypot(from.x - other.x, from.y - other.y) + 1;
    if (other) camera.magnify(gap(event) / gap(last));
    else if (event.shiftKey) camera.move(event.x - last.x, event.y - last.y);
    else camera.turn(event.x - last.x, event.y - last.y);
    redraw();
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const fromMiddle = [event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2];
    camera.magnify(Math.exp(-event.deltaY / 500), ...fromMiddle);
    redraw();
  };
  canvas.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey) return;
    if (event.key in KEY_TURNS) camera.turn(...KEY_TURNS[event.key]);
    else if (event.key in KEY_ZOOMS) camera.magnify(KEY_ZOOMS[event.key]);
    else return;
    event.preventDefault();
    redraw();
  };
}

function start(viewer) {
  const { radius, layers } = JSON.parse(viewer.querySelector("script").textContent);
  const camera = new Camera(viewer.querySelector("canvas"), radius);
  const switches = viewer.querySelectorAll("input");
  let frame = 0;
  const redraw = () => {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => draw(camera, layers.filter((_, index) => switches[index].checked)));
  };
  steer(camera, redraw);
  viewer.onchange = redraw;
  for (const button of viewer.querySelectorAll("button")) {
    button.onclick = () => {
      camera.look(button.dataset.view);
      redraw();
    };
  }
  new ResizeObserver(redraw).observe(camera.canvas);
}

document.querySelectorAll("#viewer").forEach(start);
