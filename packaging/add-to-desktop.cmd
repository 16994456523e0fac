@echo off
rem Run from the bundle: puts upright360 in this user's Start menu, and under "Open with" for images.
setlocal
set "program=%~dp0upright360-window.exe"
set "classes=HKCU\Software\Classes"

rem PowerShell reads the path from the environment, so that no character in it is taken for code.
powershell -NoProfile -Command "$ErrorActionPreference = 'Stop'; $link = (New-Object -ComObject WScript.Shell).CreateShortcut((Join-Path ([Environment]::GetFolderPath('Programs')) 'upright360.lnk')); $link.TargetPath = $env:program; $link.Save(); $key = 'HKEY_CURRENT_USER\Software\Classes\upright360.picture'; $q = [string][char]34; [Microsoft.Win32.Registry]::SetValue($key + '\shell\open\command', '', $q + $env:program + $q + ' ' + $q + '%%1' + $q); [Microsoft.Win32.Registry]::SetValue($key + '\Application', 'ApplicationName', 'upright360')" || goto failed
for %%s in (SUFFIXES) do reg add "%classes%\%%s\OpenWithProgids" /v upright360.picture /t REG_NONE /f >nul || goto failed
echo upright360 is in the Start menu. Run this again if you move its folder.
pause
exit /b 0

:failed
pause
exit /b 1
