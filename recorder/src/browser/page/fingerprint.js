// Draws sample text in common font families. Run by itself, on the blank page that the browser starts with.

/**
 * A page's process remembers the font that it first found for a character, whatever the language. So the text is set in
 * every run, even where the picture is known already.
 * @param {boolean} wantsPicture
 */
function sampleFonts(wantsPicture) {
  const families = ['serif', 'sans-serif', 'monospace', 'system-ui', 'Arial', 'Helvetica', 'Times New Roman', 'Verdana'];
  const canvas = Object.assign(document.createElement('canvas'), { width: 240, height: families.length * 20 });
  const context = canvas.getContext('2d');
  if (!context) return '';
  families.forEach((family, row) => {
    context.font = `15px ${family}`;
    const text = row ? 'Quartz glyphs 0123' : 'Quartz ✓ → Я 漢 🙂';
    if (wantsPicture) context.fillText(text, 2, row * 20 + 15);
    else if (!row) context.measureText(text);
  });
  return wantsPicture ? canvas.toDataURL() : '';
}
