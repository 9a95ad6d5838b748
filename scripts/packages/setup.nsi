; windows.py defines VERSION, FILES, ICON and OUTPUT.
Unicode true
Target amd64-unicode
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor /SOLID lzma

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!include TextFunc.nsh
!include WinMessages.nsh

!define KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Searchdeck"
!define FOLDER_IS_TAKEN 3

Name Searchdeck
OutFile "${OUTPUT}"
BrandingText "Searchdeck ${VERSION}"
InstallDir "$LOCALAPPDATA\Programs\Searchdeck"
InstallDirRegKey HKCU "${KEY}" InstallLocation

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_PAGE_CUSTOMFUNCTION_PRE SkipIfInstalled
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!define MUI_FINISHPAGE_RUN "$INSTDIR\pythonw.exe"
!define MUI_FINISHPAGE_RUN_PARAMETERS "-I -X utf8 -m searchdeck"
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English
!insertmacro MUI_LANGUAGE SimpChinese

LangString Taken ${LANG_ENGLISH} "$INSTDIR holds another program. Choose another folder."
LangString Taken ${LANG_SIMPCHINESE} "$INSTDIR 中已有其他程序。请另选一个文件夹。"
LangString Failed ${LANG_ENGLISH} "Searchdeck could not be installed."
LangString Failed ${LANG_SIMPCHINESE} "无法安装 Searchdeck。"
LangString Unfinished ${LANG_ENGLISH} "Searchdeck is installed, but its Start menu entry or its command could not be added."
LangString Unfinished ${LANG_SIMPCHINESE} "Searchdeck 已安装，但未能添加“开始”菜单项或命令。"
LangString DeleteData ${LANG_ENGLISH} "Also delete your saved keys, settings and history?"
LangString DeleteData ${LANG_SIMPCHINESE} "是否同时删除已保存的密钥、设置和历史记录？"
LangString Anyway ${LANG_ENGLISH} "Uninstall anyway?"
LangString Anyway ${LANG_SIMPCHINESE} "仍要卸载吗？"

Var Folder
Var Status
Var Said

!macro Step PYTHON_FOLDER ARGUMENTS
  nsExec::ExecToStack '"${PYTHON_FOLDER}\python.exe" -m searchdeck_setup ${ARGUMENTS}'
  Pop $Status
  Pop $Said
!macroend

!macro AnnouncePath
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=1000
!macroend

; A second copy elsewhere would leave the first without an uninstaller.
Function SkipIfInstalled
  ${If} ${FileExists} "$INSTDIR\installed.txt"
    Abort
  ${EndIf}
FunctionEnd

Section
  StrCpy $Folder "$INSTDIR\${VERSION}"
  StrCpy $0 1
  ${DoWhile} ${FileExists} $Folder
    IntOp $0 $0 + 1
    StrCpy $Folder "$INSTDIR\${VERSION}-$0"
  ${Loop}

  SetOutPath $Folder
  ClearErrors
  File /r "${FILES}/*"
  StrCpy $Status 1
  ${IfNot} ${Errors}
    !insertmacro Step $Folder switch
  ${EndIf}
  SetOutPath $PROFILE
  ${If} $Status != 0
    ; This run made the folder, so all that is in it is ours.
    RMDir /r $Folder
    RMDir $INSTDIR
    ${If} $Status == ${FOLDER_IS_TAKEN}
      MessageBox MB_ICONSTOP $(Taken) /SD IDOK
    ${Else}
      MessageBox MB_ICONSTOP "$(Failed)$\n$\n$Said" /SD IDOK
    ${EndIf}
    SetErrorLevel 2
    Abort
  ${EndIf}

  WriteUninstaller "$INSTDIR\uninstall.exe"
  WriteRegStr HKCU "${KEY}" DisplayName Searchdeck
  WriteRegStr HKCU "${KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${KEY}" DisplayIcon "$INSTDIR\uninstall.exe"
  WriteRegStr HKCU "${KEY}" InstallLocation $INSTDIR
  WriteRegStr HKCU "${KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
  WriteRegStr HKCU "${KEY}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
  WriteRegDWORD HKCU "${KEY}" NoModify 1
  WriteRegDWORD HKCU "${KEY}" NoRepair 1
  SectionGetSize 0 $0
  WriteRegDWORD HKCU "${KEY}" EstimatedSize $0

  !insertmacro Step $INSTDIR register
  !insertmacro AnnouncePath
  ${If} $Status != 0
    MessageBox MB_ICONEXCLAMATION "$(Unfinished)$\n$\n$Said" /SD IDOK
    SetErrorLevel 2
  ${EndIf}
SectionEnd

Section Uninstall
  SetOutPath $TEMP
  StrCpy $1 ""
  ${GetParameters} $0
  ClearErrors
  ${GetOptions} $0 /DELETEDATA $0
  ${IfNot} ${Errors}
  ${OrIf} ${Cmd} `MessageBox MB_YESNO|MB_ICONQUESTION|MB_DEFBUTTON2 $(DeleteData) /SD IDNO IDYES`
    StrCpy $1 --delete-data
  ${EndIf}

  !insertmacro Step $INSTDIR "disconnect $1"
  ${If} $Status != 0
    ${IfNot} ${Cmd} `MessageBox MB_YESNO|MB_ICONEXCLAMATION|MB_DEFBUTTON2 "$Said$\n$(Anyway)" /SD IDNO IDYES`
      SetErrorLevel 2
      Abort
    ${EndIf}
  ${ElseIf} $Said != ""
    MessageBox MB_ICONINFORMATION $Said /SD IDOK
  ${EndIf}
  !insertmacro Step $INSTDIR unregister
  !insertmacro AnnouncePath

  ; By name, so that whatever else is in these folders stays.
  FileOpen $0 "$INSTDIR\installed.txt" r
  ${Do}
    ClearErrors
    FileRead $0 $1
    ${IfThen} ${Errors} ${|} ${ExitDo} ${|}
    ${TrimNewLines} $1 $1
    ${If} ${FileExists} "$INSTDIR\$1\*.*"
      RMDir "$INSTDIR\$1"
    ${Else}
      Delete "$INSTDIR\$1"
    ${EndIf}
  ${Loop}
  FileClose $0
  Delete "$INSTDIR\installed.txt"
  RMDir $INSTDIR
  DeleteRegKey HKCU "${KEY}"
SectionEnd
