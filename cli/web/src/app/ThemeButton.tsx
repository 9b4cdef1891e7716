import { Moon, Sun, SunMoon } from 'lucide-react';
import { useLayoutEffect, useState } from 'react';
import { IconButton } from '../ui/Button';

const STORAGE_KEY = 'theme';
const THEMES = [
  { id: 'system', icon: SunMoon },
  { id: 'light', icon: Sun },
  { id: 'dark', icon: Moon },
] as const;

export function ThemeButton() {
  const [chosen, setChosen] = useState(() => localStorage.getItem(STORAGE_KEY));
  const theme = THEMES.find(({ id }) => id === chosen) ?? THEMES[0];
  const next = THEMES[THEMES.indexOf(theme) + 1] ?? THEMES[0];
  useLayoutEffect(() => document.documentElement.setAttribute('data-theme', theme.id), [theme]);
  function choose() {
    localStorage.setItem(STORAGE_KEY, next.id);
    setChosen(next.id);
  }
  return <IconButton icon={theme.icon} label={`Theme: ${theme.id}. Switch to ${next.id}`} onClick={choose} />;
}
