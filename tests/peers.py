"""Command lines that make Hugin's nona and ffmpeg level a panorama, given its tilt."""


def nona_command(source, destination, size, pitch, roll, yaw=0):
    """Writes the project file beside `destination`, which ends in .jpg or .png."""
    width, height = size
    kind = "JPEG q95" if destination.suffix == ".jpg" else "PNG"
    project = destination.with_suffix(".pto")
    project.write_text(
        f'p f2 w{width} h{height} v360 n"{kind}"\nm i0\n'
        f'i w{width} h{height} f4 v360 y{-yaw} p{pitch} r{roll} n"{source}"\n'
    )
    return ["nona", "-o", str(destination.with_suffix("")), str(project)]


def ffmpeg_command(source, destination, pitch, roll, yaw=0):
    rotate = f"v360=e:e:pitch={-pitch}:roll={-roll}:yaw={yaw}:rorder=rpy:interp=cubic"
    quality = ["-q:v", "2"] if destination.suffix == ".jpg" else []
    return [
        "ffmpeg",
        "-v",
        "error",
        "-y",
        "-i",
        str(source),
        "-vf",
        rotate,
        *quality,
        str(destination),
    ]
