import { readFileSync } from 'node:fs';
import react from '@vitejs/plugin-react';
import { defineConfig, type Plugin } from 'vite';

/** The server checks that `Origin` agrees with `Host`, so both are passed on as they are. */
const server = { target: `http://127.0.0.1:${process.env.PORT || 3000}`, changeOrigin: false };

const LICENSES = 'licenses.txt';

/** Vite collects the notices of scripts alone. */
const fontLicense: Plugin = {
  name: 'font-license',
  generateBundle: {
    order: 'post',
    handler(_options, bundle) {
      const notices = bundle[LICENSES];
      if (notices?.type !== 'asset') throw new Error(`${LICENSES} was not made`);
      const license = readFileSync(new URL('node_modules/@fontsource-variable/inter/LICENSE', import.meta.url), 'utf8');
      notices.source = `${String(notices.source)}\n## Inter (OFL-1.1)\n\n${license}`;
    },
  },
};

export default defineConfig({
  plugins: [react(), fontLicense],
  // The operator's link is passed on too, but not as a socket: Vite's own has a `token` as well.
  server: { port: 5173, strictPort: true, proxy: { '/api': { ...server, ws: true }, '^/.*[?]token=': server } },
  build: {
    assetsInlineLimit: 0,
    license: { fileName: LICENSES },
    modulePreload: false,
    // Without hashes in the names, a new build changes files in place.
    rolldownOptions: { output: { entryFileNames: 'app.js', chunkFileNames: '[name].js', assetFileNames: '[name][extname]' } },
  },
});
