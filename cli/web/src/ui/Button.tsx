import type { LucideIcon } from 'lucide-react';
import type { ComponentProps } from 'react';

export interface ButtonProps extends ComponentProps<'button'> {
  icon?: LucideIcon;
  look?: 'plain' | 'primary' | 'danger' | 'quiet';
}

export function Button({ icon: Icon, look = 'plain', className = '', children, ...rest }: ButtonProps) {
  return (
    <button type="button" className={`button ${look} ${className}`} {...rest}>
      {Icon && <Icon aria-hidden />}
      {children}
    </button>
  );
}

interface IconButtonProps extends ButtonProps {
  label: string;
  shortcut?: string;
}

export function IconButton({ label, shortcut, look = 'quiet', ...rest }: IconButtonProps) {
  return (
    <Button className="square" look={look} aria-label={label} title={shortcut ? `${label} (${shortcut})` : label} {...rest} />
  );
}
