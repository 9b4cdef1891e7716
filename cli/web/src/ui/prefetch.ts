const KEPT = 24;

/** The browser keeps an image at hand for as long as something refers to it. The longest unused comes first. */
const images = new Map<string, HTMLImageElement>();

export function prefetch(src: string) {
  const image = images.get(src) ?? Object.assign(new Image(), { src });
  images.delete(src);
  images.set(src, image);
  if (images.size > KEPT) images.delete(images.keys().next().value as string);
}
