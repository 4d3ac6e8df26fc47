// Draws a picture with a whole number of device pixels to each of its own.
const GAP = 16;
const canvas = document.getElementById("screen");
const view = document.getElementById("view");

let targets = []; // where each field is, in device pixels

// A size of at least `least` CSS pixels that is whole in device pixels too.
function wholeSize(least) {
  const error = (size) => Math.abs(size * devicePixelRatio - Math.round(size * devicePixelRatio));
  let best = Math.ceil(least);
  for (let size = best; size < least + 100; size++) if (error(size) < error(best) - 1e-3) best = size;
  return best;
}

// The picture as it is and, for a low window, with its sample signal beside the fields.
function arrangements({ rows, columns }, parts) {
  const placed = (part, y = part.top, x = part.left) => ({ ...part, y, x });
  if (!parts.length) return [{ rows, columns, pieces: [placed({ top: 0, left: 0, rows, columns })] }];
  const [sample, ...fields] = parts;
  const [above, before] = [fields[0].top, sample.columns + GAP];
  const beside = [
    placed(sample, Math.floor((rows - above - sample.rows) / 2), 0),
    ...fields.map((field) => placed(field, field.top - above, field.left + before)),
  ];
  return [
    { rows, columns, pieces: parts.map((part) => placed(part)) },
    { rows: rows - above, columns: columns + before, pieces: beside },
  ];
}

function enlarged(picture, piece, zoom) {
  const image = new ImageData(piece.columns * zoom, piece.rows * zoom);
  image.data.fill(255);
  for (let y = 0; y < image.height; y++) {
    const row = (piece.top + Math.floor(y / zoom)) * picture.columns + piece.left;
    for (let x = 0; x < image.width; x++) {
      const [from, to] = [3 * (row + Math.floor(x / zoom)), 4 * (y * image.width + x)];
      for (let part = 0; part < 3; part++) image.data[to + part] = picture.colours[from + part];
    }
  }
  return image;
}

function numberBeside(field, index) {
  const label = document.createElement("span");
  label.textContent = index + 1;
  label.style.left = `${field.x / devicePixelRatio}px`;
  label.style.top = `${field.y / devicePixelRatio}px`;
  if (targets[0].x / devicePixelRatio < GAP) label.className = "above";
  return label;
}

// At the largest zoom up to `wanted` that fits. Below 1 it would change the pixels, and so scrolls.
export function draw(picture, parts, wanted) {
  const room = [view.offsetWidth * devicePixelRatio, view.offsetHeight * devicePixelRatio];
  const fitting = (each) => Math.min(wanted, Math.floor(Math.min(room[0] / each.columns, room[1] / each.rows)));
  const layout = arrangements(picture, parts).reduce((best, each) => (fitting(each) > fitting(best) ? each : best));
  const [zoom, overfull] = [Math.max(1, fitting(layout)), fitting(layout) < 1];
  const size = [layout.columns * zoom, layout.rows * zoom];
  const [cssWidth, cssHeight] = size.map((side, axis) => wholeSize(Math.max(side, room[axis]) / devicePixelRatio));
  canvas.style.width = `${cssWidth}px`;
  canvas.style.height = `${cssHeight}px`;
  canvas.width = Math.round(cssWidth * devicePixelRatio);
  canvas.height = Math.round(cssHeight * devicePixelRatio);

  const [left, top] = size.map((side, axis) => Math.max(0, Math.floor((room[axis] - side) / 2)));
  const drawn = layout.pieces.map((piece) => {
    const [image, x, y] = [enlarged(picture, piece, zoom), left + piece.x * zoom, top + piece.y * zoom];
    canvas.getContext("2d").putImageData(image, x, y);
    return { x, y, width: image.width, height: image.height };
  });
  targets = drawn.slice(1);
  document.getElementById("numbers").replaceChildren(...(targets.length > 2 ? targets.map(numberBeside) : []));
  Object.assign(canvas.dataset, { left, top, zoom, pieces: JSON.stringify(drawn) });
  view.classList.toggle("overfull", overfull);
  return { zoom, overfull };
}

// The number of the field under a click, from 1, or 0 if there is none.
export function fieldAt(event) {
  const [x, y] = [event.offsetX * devicePixelRatio, event.offsetY * devicePixelRatio];
  return 1 + targets.findIndex((at) => x >= at.x && x < at.x + at.width && y >= at.y && y < at.y + at.height);
}

// An example is as large as the same thing in a trial.
export function sizeExamples(zoom) {
  for (const each of document.querySelectorAll("#examples canvas")) {
    each.style.height = `${(each.height * zoom) / devicePixelRatio}px`;
  }
}

export function exampleFigure(caption, greys) {
  const [figure, small, text] = ["figure", "canvas", "figcaption"].map((tag) => document.createElement(tag));
  [small.width, small.height] = [greys[0].length, greys.length];
  const colours = Uint8ClampedArray.from(greys.flat().flatMap((grey) => [grey, grey, grey, 255]));
  small.getContext("2d").putImageData(new ImageData(colours, small.width), 0, 0);
  text.textContent = caption;
  figure.append(small, text);
  return figure;
}
