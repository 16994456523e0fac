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


def hugin_steps(source, project):
    """Its automatic levelling, which leaves the angles in `project`."""
    steps = ("linefind", "pto_var --opt r0,p0", "autooptimiser -n")
    return [
        ["pto_gen", "-p", "4", "-f", "360", "-o", str(project), str(source)],
        *([*step.split(), "-o", str(project), str(project)] for step in steps),
    ]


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


FACES = {  # heading and pitch, in the order of ffmpeg's 6×1 strip
    "right": (90, 0),
    "left": (-90, 0),
    "up": (0, 90),
    "down": (0, -90),
    "front": (0, 0),
    "back": (180, 0),
}


def nona_cube_commands(source, destination, size, side, pitch, roll):
    """One for each face. Its projects cannot aim the view, so the picture is turned instead."""
    from scipy.spatial.transform import Rotation

    kind = "JPEG q95" if destination.suffix == ".jpg" else "PNG"
    camera = Rotation.from_euler("XY", [pitch, roll], degrees=True)
    commands = []
    for name, (heading, height) in FACES.items():
        turn = Rotation.from_euler("ZX", [-heading, height], degrees=True).inv() * camera
        y, p, r = turn.as_euler("ZXY", degrees=True)
        project = destination.with_name(f"{destination.stem}_{name}.pto")
        project.write_text(
            f'p f0 w{side} h{side} v90 n"{kind}"\nm i0\n'
            f'i w{size[0]} h{size[1]} f4 v360 y{-y:.6f} p{p:.6f} r{r:.6f} n"{source}"\n'
        )
        commands.append(["nona", "-o", str(project.with_suffix("")), str(project)])
    return commands


def ffmpeg_cube_command(source, destination, side, pitch, roll):
    """One pass draws a strip of all six, which is then cut up."""
    rotate = f"pitch={-pitch}:roll={-roll}:rorder=rpy:interp=cubic"
    graph = f"v360=e:c6x1:w={6 * side}:h={side}:{rotate},split=6"
    graph += "".join(f"[{name}]" for name in FACES)
    outputs = []
    for number, name in enumerate(FACES):
        graph += f";[{name}]crop={side}:{side}:{number * side}:0[{name}_face]"
        quality = ["-q:v", "2"] if destination.suffix == ".jpg" else []
        face = destination.with_stem(f"{destination.stem}_{name}")
        outputs += ["-map", f"[{name}_face]", *quality, str(face)]
    return ["ffmpeg", "-v", "error", "-y", "-i", str(source), "-filter_complex", graph, *outputs]
