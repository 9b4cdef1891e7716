import './ui/base.css';
import './ui/controls.css';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { SWRConfig } from 'swr';
import { get } from './api/client';
import { App } from './app/App';
import { ErrorBoundary } from './app/ErrorBoundary';

createRoot(document.getElementById('app') as HTMLElement).render(
  <StrictMode>
    <SWRConfig value={{ fetcher: get, shouldRetryOnError: false, revalidateOnFocus: false, dedupingInterval: 0 }}>
      <ErrorBoundary>
        <App />
      </ErrorBoundary>
    </SWRConfig>
  </StrictMode>,
);
