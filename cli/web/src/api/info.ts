import { createContext, use } from 'react';
import type { Info } from './types';

export const InfoContext = createContext<Info | undefined>(undefined);

/** What this server offers. Nothing that asks is rendered before it is known. */
export const useInfo = () => use(InfoContext) as Info;
