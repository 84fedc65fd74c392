// A game, with a slider through its moves.

function showReplay({ title, frames }) {
  const range = { type: "range", min: 0, max: frames.length - 1, value: 0, autocomplete: "off" };
  const slider = html("input", { ...range, "aria-label": `The move in ${title}` });
  const [view, caption] = [html("div", { class: "position" }), html("p", { "aria-live": "polite" })];
  slider.oninput = () => {
    const { position, picture, caption: text } = frames[slider.value];
    const image = picture && html("img", { src: `data:image/webp;base64,${picture}`, alt: "" });
    view.replaceChildren(image || position || "");
    caption.replaceChildren(text);
  };
  slider.oninput();
  find("#replays").append(html("section", {}, html("h2", {}, title), slider, view, caption));
}
