import { readFileSync } from 'node:fs';
import react from '@vitejs/plugin-react';
import { defineConfig, type Plugin } from 'vite';

/** The server checks that `Origin` agrees with `Host`, so both are passed on as they are. */
const server = { target: `http://127.0.0.1:${process.env.PORT || 3000}`, changeOrigin: false };

const LICENSES = 'licenses.txt';

/** Vite collects one file for each package of scripts, and noVNC's only points to the others. */
const moreLicenses: Plugin = {
  name: 'more-licenses',
  generateBundle: {
    order: 'post',
    handler(_options, bundle) {
      const notices = bundle[LICENSES];
      if (notices?.type !== 'asset') throw new Error(`${LICENSES} was not made`);
      const read = (path: string) => readFileSync(new URL(`node_modules/${path}`, import.meta.url), 'utf8');
      const more = [
        ['Inter (OFL-1.1)', read('@fontsource-variable/inter/LICENSE')],
        ['noVNC (MPL-2.0), whose source is at https://github.com/novnc/noVNC', read('@novnc/novnc/docs/LICENSE.MPL-2.0')],
        ['pako, in noVNC (MIT)', read('@novnc/novnc/vendor/pako/LICENSE')],
        ['DES, in noVNC', read('@novnc/novnc/core/crypto/des.js').split('*/')[0]],
      ];
      notices.source = String(notices.source) + more.map(([title, text]) => `\n## ${title}\n\n${text}`).join('');
    },
  },
};

export default defineConfig({
  plugins: [react(), moreLicenses],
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
