// Draws sample text in common font families. Run by itself, on the blank page that the browser starts with.

function fontFingerprint() {
  const families = ['serif', 'sans-serif', 'monospace', 'system-ui', 'Arial', 'Helvetica', 'Times New Roman', 'Verdana'];
  const canvas = Object.assign(document.createElement('canvas'), { width: 240, height: families.length * 20 });
  const context = canvas.getContext('2d');
  if (!context) return '';
  families.forEach((family, row) => {
    context.font = `15px ${family}`;
    context.fillText(row ? 'Quartz glyphs 0123' : 'Quartz ✓ → Я 漢 🙂', 2, row * 20 + 15);
  });
  return canvas.toDataURL();
}

fontFingerprint();
